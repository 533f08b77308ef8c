"""A fire's log as a person reads it. The screen and `cockpit logs` show the same lines."""

import time
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Literal, NamedTuple

from cockpit.ledger import locks
from cockpit.ledger.log import read_event
from cockpit.model.errors import Refused
from cockpit.model.events import Event, Note, ToolCall, ToolResult, Turn, Usage
from cockpit.model.records import Fire
from cockpit.model.text import count, dollars, one_line, safe
from cockpit.operator.views.logfile import LogFile
from cockpit.workspace.workspace import Workspace

Style = Literal["turn", "call", "result", "error", "usage", "note", "alert", "output"]
_MAIN_ARGUMENT = ("command", "cmd", "file_path", "filePath", "path", "pattern")
_ALERTS = ("alarm", "nudge", "denied", "stop", "error", "cut")
_EXCERPT = 20_000  # bytes shown of a line that is too long to be an event


class Entry(NamedTuple):
    """One event: a line, and the rest of it, which is folded away. Both are safe to show."""

    style: Style
    line: str
    more: list[str]

    @property
    def open(self) -> bool:
        """Whether the rest is shown without being asked for."""
        return self.style in ("turn", "alert", "note")


def entry(event: Event) -> Entry:
    if isinstance(event, ToolCall):
        main = next((str(event.args[key]) for key in _MAIN_ARGUMENT if key in event.args), event.path or "")
        rest = {key: value for key, value in event.args.items() if value != one_line(main, 300)}
        more = [line for key, value in rest.items() for line in safe(f"{key}: {value}").split("\n")]
        return Entry("call", f"  ▸ {one_line(event.tool, 40)} {one_line(main, 300)}".rstrip(), more)
    if isinstance(event, ToolResult):
        return _folded(
            "error" if event.error else "result", "    ✗ " if event.error else "    ✓ ", event.output
        )
    if isinstance(event, Usage):
        tokens = event.input_tokens + event.cache_write_tokens + event.output_tokens
        return Entry(
            "usage", f"  · {count(tokens, 'token')}" + (f", {dollars(event.cost)}" if event.cost else ""), []
        )
    if isinstance(event, Turn):
        return _folded("turn", "● ", event.text)
    if isinstance(event, Note):
        return _folded(
            "alert" if event.topic in _ALERTS else "note", f"» {one_line(event.topic, 20)}: ", event.text
        )
    return Entry("output", "  " + safe(event.text).replace("\n", " ").expandtabs(4), [])


def _folded(style: Style, lead: str, text: str) -> Entry:
    first, *more = safe(text).strip("\n").expandtabs(4).split("\n")
    return Entry(style, f"{lead}{first}".rstrip(), more)


def find(ws: Workspace, name: str) -> Fire:
    """A fire by its id, or a loop's latest."""
    if name not in ws.config.loop_names:
        return ws.ledger.fires.get(name)
    if (fire := ws.ledger.fires.last(loop=name)) is None:
        raise Refused(f"the {name} has not fired yet; `cockpit fire {name}` fires it")
    return fire


def read(ws: Workspace, fire: Fire, *, follow: bool) -> Iterator[bytes]:
    """The log's lines; with `follow`, until the fire has ended."""
    path = ws.log_path(fire.id)
    if not path.exists():
        yield from (ws.redactor.encode(Note(topic="trail", text=line)) for line in fire.trail)
        return
    with path.open("rb") as file:
        line, live = b"", follow
        while True:
            line += file.readline()
            if line.endswith(b"\n"):
                yield line.rstrip(b"\n")
                line = b""
            elif not live:
                return
            else:
                time.sleep(0.1)
                live = ws.ledger.fires.get(fire.id).ended is None and locks.is_held(ws.lease(fire.loop))


def stream(ws: Workspace, name: str, *, follow: bool) -> Iterator[bytes]:
    """Following a loop goes on from one of its fires to the next."""
    following_loop = follow and name in ws.config.loop_names
    fire = ws.ledger.fires.last(loop=name) if following_loop else find(ws, name)
    seen = 0
    while True:
        if fire:
            seen = int(fire.id[1:])
            yield from read(ws, fire, follow=follow)
        if not following_loop:
            return
        time.sleep(0.2)
        fire = next(iter(ws.ledger.fires.where(loop=name, after=seen)), None)


def rendered(line: bytes) -> Entry:
    return entry(read_event(line))


def excerpt(line: bytes, left_out: int, *, raw: bool) -> Entry:
    """As `rendered`, for a line of which only the start may have been read."""
    if not raw and not left_out:
        return rendered(line)
    cut = len(line[_EXCERPT:]) + left_out if left_out else 0
    text = safe(line[: _EXCERPT if cut else None].decode(errors="replace"))
    return Entry("output", f"[a long line, with {cut:,} bytes left out] " * bool(cut) + text, [])


def search(
    file: LogFile, text: str, start: int, backward: bool, raw: bool, wanted: Callable[[], bool]
) -> int | None:
    """The nearest line that holds `text`, going round the end. Gives up once it is no longer `wanted`."""
    origins = (start, file.end if backward else 0)
    for item in chain(*(file.matches(text, at, backward=backward, wanted=wanted) for at in origins)):
        line, left_out = file.line(item)
        if raw or left_out:
            return item
        shown = rendered(line)  # the file also holds the names of fields, which nobody is looking for
        if any(text.lower() in part.lower() for part in (shown.line, *shown.more)):
            return item
    return None
