"""The CPU and memory use of each running fire, including all the processes that it has started."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cockpit.model.records import Fire


class Load(NamedTuple):
    cores: float | None  # the CPU cores in use, or None until the fire has been measured twice
    memory: int


class Loads:
    def __init__(self) -> None:
        self._before: dict[str, tuple[float, float]] = {}

    def measure(self, fires: Sequence[Fire]) -> dict[str, Load]:
        """Returns the load of each fire by its id. CPU use is averaged since this method last ran."""
        found, before, self._before = {}, self._before, {}
        for fire in fires:
            if used := _used(fire.pid):
                now, (seconds, memory) = time.monotonic(), used
                then, had = before.get(fire.id, (now, 0))
                found[fire.id] = Load(max(0, seconds - had) / (now - then) if now > then else None, memory)
                self._before[fire.id] = now, seconds
        return found


def _used(pid: int) -> tuple[float, int] | None:
    import psutil

    try:
        root = psutil.Process(pid)
        family = [root, *root.children(recursive=True)]
    except psutil.Error:
        return None
    seconds, memory = 0.0, 0
    for process in family:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:4])  # These four times include children that have ended.
            memory += process.memory_info().rss
    return seconds, memory
