"""The CPU and memory use of each running fire, including all the processes that it has started."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from cockpit.model.records import Fire

if TYPE_CHECKING:
    from psutil import Process


class Load(NamedTuple):
    cores: float | None  # the CPU cores in use, or None until the fire has been measured twice
    memory: int


class Loads:
    def __init__(self) -> None:
        self._before: dict[str, tuple[float, float]] = {}

    def measure(self, fires: Sequence[Fire]) -> dict[str, Load]:
        """Returns the load of each fire by its id. CPU use is averaged since this method last ran."""
        found, before, self._before = {}, self._before, {}
        for fire, family in _families(fires):
            if used := _used(family):
                now, (seconds, memory) = time.monotonic(), used
                then, had = before.get(fire.id, (now, 0))
                found[fire.id] = Load(max(0, seconds - had) / (now - then) if now > then else None, memory)
                self._before[fire.id] = now, seconds
        return found


def _families(fires: Sequence[Fire]) -> Iterator[tuple[Fire, list["Process"]]]:
    """Yields each fire with its processes. It reads the machine's processes once, however many fires there are."""
    import psutil

    by_pid = {process.pid: process for process in psutil.process_iter(["ppid"])} if fires else {}
    children = defaultdict(list)
    for process in by_pid.values():
        children[process.info["ppid"]].append(process)
    for fire in fires:
        family = [by_pid[fire.pid]] if fire.pid and fire.pid in by_pid else []
        for process in family:
            family += children.pop(process.pid, [])
        yield fire, family


def _used(family: Sequence["Process"]) -> tuple[float, int] | None:
    import psutil

    seconds, memory = 0.0, 0
    for process in family:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])  # These four times include children that have ended.
            memory += process.memory_info().rss
    return (seconds, memory) if family else None
