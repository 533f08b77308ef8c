"""Reads another program's JSON in bounded memory. Decoding many small items can take 30 times their size as text."""

import json
import re
from itertools import count, islice
from typing import Any

import msgspec

MALFORMED = (LookupError, TypeError, AttributeError, ValueError, RecursionError)  # raised by a bad message
_PART = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[,\[{]')
_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")
_LONE_SURROGATE = re.compile(
    rb"(?<!\\)((?:\\\\)*+)(?:\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]..)", re.IGNORECASE
)
_NOT_FINITE = re.compile(rb"\b(?:NaN|(Infinity))(?=\s*[,}\]])")
_MENDS = 20_000
_KEPT = 100  # how many items are kept of a list or an object that is too large
_FirstItems = msgspec.defstruct(
    "_FirstItems", [(f"item{number}", msgspec.Raw, msgspec.Raw()) for number in range(_KEPT)], array_like=True
)


def load(data: bytes, parts: int = 200_000) -> Any:
    """Decodes JSON. If `has_more(data, parts)`, large lists and objects lose their later items. No string is cut."""
    return _thinned(mended(data), parts) if has_more(data, parts) else _whole(data)


def has_more(data: bytes, parts: int) -> bool:
    """Whether `data` has over `parts` strings, commas and opening brackets. Each takes about 100 bytes once decoded."""
    return len(data) > parts and any(islice(_PART.finditer(data), parts, None))


def mended(data: bytes) -> bytes:
    """Replace what JavaScript and Python print but JSON forbids: lone surrogates, NaN and Infinity."""
    if _SURROGATE.search(data):
        data = _LONE_SURROGATE.sub(rb"\1?", data, count=_MENDS)
    if b"NaN" in data or b"Infinity" in data:
        data = _NOT_FINITE.sub(lambda found: b"1e999" if found[1] else b"null", data, count=_MENDS)
    return data


def _whole(data: bytes) -> Any:
    value = json.loads(data.decode(errors="replace"))
    if _SURROGATE.search(data):
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def _thinned(data: bytes, parts: int) -> Any:
    if not data.startswith((b"[", b"{")) or not has_more(data, parts):
        return _whole(data)
    if data.startswith(b"["):
        items = [raw for raw in msgspec.structs.astuple(msgspec.json.decode(data, type=_FirstItems)) if raw]
        return [_thinned(bytes(raw), parts // (len(items) + 1)) for raw in items] if parts else []
    fields = _first_fields(data) if parts else {}
    return {name: _thinned(bytes(raw), parts // (len(fields) + 1)) for name, raw in fields.items()}


class _Name:
    def __init__(self, text: str) -> None:
        self.text = text


def _first_fields(data: bytes) -> dict[str, msgspec.Raw]:
    """Returns an object's first `_KEPT` fields. Later fields overwrite one dummy key, so they take no memory."""
    seen, later = count(), _Name("")
    fields = msgspec.json.decode(
        data,
        type=dict[_Name, msgspec.Raw],
        dec_hook=lambda _, text: _Name(text) if next(seen) < _KEPT else later,
    )
    return {name.text: raw for name, raw in fields.items() if name is not later}
