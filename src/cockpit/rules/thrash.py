"""Read thrash from an agent's events."""

from collections import deque

from msgspec import Struct

from cockpit.model.events import AgentEvent, ToolCall
from cockpit.model.text import one_line


class Alarm(Struct, frozen=True):
    step: int
    signal: str
    evidence: str


class Detector:
    def __init__(self) -> None:
        self.signals: dict[str, str] = {}
        self._step = 0
        self._calls: deque[str] = deque(maxlen=4)

    def see(self, event: AgentEvent) -> Alarm | None:
        if not isinstance(event, ToolCall):
            return None
        self._step += 1
        self._calls.append(one_line(str(event.args.get("command", event.args))))
        if self._calls.count(self._calls[-1]) < 4:
            return None
        self.signals["repeated-call"] = evidence = f"`{self._calls[-1]}` 4 times"
        self._calls.clear()
        return Alarm(self._step, "repeated-call", evidence)


def nudge(alarm: Alarm) -> str:
    return f"You are repeating yourself: {alarm.evidence}. Change course, or escalate."
