"""Reads the events that a `command` agent prints, tolerating nulls, floats, quoted numbers and any size."""

import json
import math
import re
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import msgspec

from cockpit.agents import big_json
from cockpit.agents.meter import ABSURD, COUNTS
from cockpit.model.events import AgentEvent

_SMALL = 1 << 16  # a line of up to this many bytes is safe to decode whole
_PARTS = 20_000  # the most JSON strings, commas and brackets in a tool call's arguments before they are cut
_TYPE = re.compile(rb'"type"\s*:\s*"(turn|tool_call|tool_result|usage)"')
_ALWAYS_KEPT = ("command", "cmd", "path", "file_path", "filePath", "notebook_path")


class Decoded(NamedTuple):
    event: AgentEvent | None
    flaw: str = ""  # what could not be read, if the line was meant as an event


def decode(line: bytes) -> Decoded:
    """Returns the event on the line, if any. A field that is null or cannot be read is left out of the event."""
    if len(line) <= _SMALL:
        try:
            return Decoded(_STRICT.decode(line))
        except (ValueError, RecursionError):
            pass
    fields = _split(line, _FIELDS)
    if fields is None:
        fields = _split(big_json.mended(line), _FIELDS)
    if fields is None:
        meant = line.lstrip().startswith(b"{") and _TYPE.search(line)
        return Decoded(None, f"a `{meant[1].decode()}` event is not valid JSON" if meant else "")
    name = _text(fields.get("type", b""))
    if name not in _EVENTS:
        return Decoded(None)
    values, unread = {}, []
    for field in _EVENTS[name].__struct_fields__:
        try:
            if field in fields:
                values[field] = _READERS.get(field, _text)(fields[field])
        except (ValueError, RecursionError):
            unread.append(f"`{field}`")
    flaw = f"a `{name}` event has no readable {', '.join(unread)}" if unread else ""
    return Decoded(_EVENTS[name](**values), flaw)


def _splitter(*names: str) -> msgspec.json.Decoder[Any]:
    fields = [(name, msgspec.Raw, msgspec.Raw(b"null")) for name in dict.fromkeys(names)]
    return msgspec.json.Decoder(msgspec.defstruct("Fields", fields))


def _split(data: bytes, splitter: msgspec.json.Decoder[Any]) -> dict[str, bytes] | None:
    """Returns the fields that `splitter` declares, each as raw JSON. Other fields are skipped, to save memory."""
    try:
        fields = msgspec.structs.asdict(splitter.decode(data))
    except (ValueError, RecursionError):
        return None
    return {name: value for name, raw in fields.items() if (value := bytes(raw)) != b"null"}


def _text(data: bytes) -> str:
    text = data.decode(errors="replace")
    return str(json.loads(text)).encode(errors="replace").decode() if text.startswith('"') else text


def _number(data: bytes) -> float:
    number = float(_text(data[:1000]))
    if math.isnan(number):
        raise ValueError
    return max(-ABSURD, min(number, ABSURD))


def _integer(data: bytes) -> int:
    return math.ceil(_number(data))


def _id(data: bytes) -> int | str:
    return int(data.partition(b".")[0]) if re.fullmatch(rb"-?\d{1,20}(\.0*)?", data) else _text(data)


def _flag(data: bytes) -> bool:
    return _text(data).lower() not in ("false", "0", "0.0", "", "{}", "[]")


def _arguments(data: bytes) -> dict[str, Any]:
    if data.startswith(b'"{') and _split(inner := _text(data).encode(), _ARGUMENTS) is not None:
        data = inner  # The OpenAI API gives the arguments as JSON inside a string.
    if big_json.has_more(data, _PARTS):
        kept = _split(data, _ARGUMENTS) or {}
        # Without the checksum, two different tool calls that were cut could look like a repeat, and so like thrash.
        mark = f"[… {len(data):,} bytes of arguments cut, checksum {zlib.crc32(data):08x} …]"
        return {**{name: _text(value) for name, value in kept.items()}, "cut": mark}
    value = big_json.load(data)
    return value if isinstance(value, dict) else {"value": value}


_STRICT: msgspec.json.Decoder[AgentEvent] = msgspec.json.Decoder(AgentEvent)
_EVENTS: dict[str, type[AgentEvent]] = {kind.__struct_config__.tag: kind for kind in get_args(AgentEvent)}
_FIELDS = _splitter("type", *(name for event in _EVENTS.values() for name in event.__struct_fields__))
_ARGUMENTS = _splitter(*_ALWAYS_KEPT)
_READERS: dict[str, Callable[[bytes], Any]] = {
    **dict.fromkeys((*COUNTS, "text_chars", "exit_code"), _integer),
    "cost": _number,
    "at": lambda data: _number(data) if data[:1].isdigit() else 0,  # a time given as text is ignored
    "id": _id,
    "error": _flag,
    "args": _arguments,
}
