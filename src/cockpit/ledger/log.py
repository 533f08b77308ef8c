"""A fire's append-only log: one event a line."""

from pathlib import Path

import msgspec

from cockpit.model import limits
from cockpit.model.clock import Clock
from cockpit.model.events import Event, Note, Output, ToolCall, ToolResult
from cockpit.model.redaction import Redactor
from cockpit.model.text import trim

FIELD = 16_000  # the most characters that are kept of each text field of an event

_decoder = msgspec.json.Decoder(Event)


class EventLog:
    def __init__(self, path: Path, clock: Clock, redactor: Redactor) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("ab", buffering=0)
        self._clock, self._redactor = clock, redactor
        self._size = self._file.tell()

    def write(self, event: Event) -> None:
        was_full = self._size > limits.LOG
        if was_full and not isinstance(event, Note):
            return
        self._size += self._file.write(self._redactor.encode(self._shortened(event)) + b"\n")
        if self._size > limits.LOG and not was_full:
            limit = limits.LOG // limits.MB
            self.write(Note(topic="cut", text=f"the log has reached {limit} MB; further output is not kept"))

    def close(self) -> None:
        self._file.close()

    def _shortened(self, event: Event) -> Event:
        changes: dict[str, object] = {"at": round(self._clock(), 2)}
        if isinstance(event, ToolCall):
            changes["args"] = {key: self._cut(value) for key, value in event.args.items()}
        elif isinstance(event, ToolResult):
            changes["output"] = self._cut(event.output)
        elif hasattr(event, "text"):
            changes["text"] = self._cut(event.text)
        return msgspec.structs.replace(event, **changes)

    def _cut(self, value: object) -> object:
        text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
        # Redaction comes first, since it would not recognise a secret that the cut had split.
        return trim(self._redactor.text(text), FIELD) if len(text) > FIELD else value


def read_event(line: bytes) -> Event:
    try:
        return _decoder.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Output(text=line.decode(errors="replace").rstrip("\n"))
