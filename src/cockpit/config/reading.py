"""Turns TOML or JSON into typed records, or into a one-line error that names the file, the key and the fix."""

import re
import tomllib
import unicodedata
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import msgspec

from cockpit.model import limits
from cockpit.model.errors import BadInput
from cockpit.model.text import one_line

T = TypeVar("T")

_NAMES = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}
_STRAYS = {"\r": "carriage return", "`": "backtick"}


def read_file(path: Path, limit: int = limits.INPUT_FILE) -> str:
    try:
        with path.open("rb") as file:
            return decode(file.read(limit + 1), str(path), limit)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}; check the path") from None


def decode(data: bytes, source: str, limit: int = limits.INPUT_FILE) -> str:
    if len(data) > limit:
        raise BadInput(f"{source}: larger than the limit of {limit // limits.MB} MB; shorten it")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{source}: line {line} is not UTF-8 text; save the file as UTF-8") from None
    if "\0" in text:
        raise BadInput(f"{source}: holds NUL characters; save the file as UTF-8 text")
    return text


def from_toml(text: str, kind: type[T], source: str) -> T:
    try:
        return convert(tomllib.loads(text), kind, source)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = _stray(text, str(error))
        raise BadInput(f"{source}: not valid TOML: {error}{hint}; correct that line") from None


def _stray(text: str, message: str) -> str:
    """Names a hard-to-see character at the error's position. The line is not quoted: it may hold a secret."""
    place = re.search(r"at line (\d+), column (\d+)", message)
    if place is None:
        return ""
    found = text.replace("\r\n", "\n").split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
    name = _STRAYS.get(found, "") if found.isascii() else unicodedata.name(found, "").lower()
    return name and f", which is a {name}"


def convert(data: object, kind: type[T], source: str, *, extra_keys: bool = False) -> T:
    return cast(T, _Reader(source, kind, extra_keys).value(data, kind, ""))


def salvage(data: dict[str, Any], kind: type[T]) -> tuple[T, list[str]]:
    """Returns an agent's result without its invalid keys and list items, and an error message for each of those."""
    reader, values, problems = _Reader("the result", kind, extra_keys=True), {}, []

    def readable(item: object, item_kind: Any, key: str) -> bool:
        try:
            reader.value(item, item_kind, key)
        except BadInput as error:
            problems.append(str(error))
            return False
        return True

    for field in msgspec.structs.fields(cast(type[msgspec.Struct], kind)):
        value = data.get(field.name)
        if value is not None and get_origin(field.type) is list:
            items, item_kind = value if isinstance(value, list) else [value], get_args(field.type)[0]
            values[field.name] = [item for item in items if readable(item, item_kind, field.name)]
        elif value is not None and (field.required or readable(value, field.type, field.name)):
            values[field.name] = value
    return convert(values, kind, "the result", extra_keys=True), problems


def nearest(word: str, choices: list[str]) -> str:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, choices, 1, cutoff=0)), "")


class _Reader:
    """Converts parsed data to typed records. msgspec gets only plain values, as its errors omit a dict's keys."""

    def __init__(self, source: str, whole: type, extra_keys: bool) -> None:
        self.source, self.extra_keys = source, extra_keys
        self.top_keys: tuple[str, ...] = getattr(whole, "__struct_fields__", ())

    def value(self, data: Any, kind: Any, key: str) -> Any:
        origin, parts = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType) and len(parts) == 2 and NoneType in parts:
            return None if data is None else self.value(data, parts[0], key)
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            return self.table(data, kind, key)
        if origin is dict and isinstance(data, dict):
            prefix = f"{key}." if key else ""
            return {
                self.value(name, parts[0], prefix + name): self.value(item, parts[1], prefix + name)
                for name, item in data.items()
            }
        if origin is list and isinstance(data, list):
            return [self.value(item, parts[0], f"{key}[{n}]") for n, item in enumerate(data, 1)]
        try:
            return kind.read(data) if hasattr(kind, "read") else msgspec.convert(data, kind)
        except msgspec.ValidationError:
            raise self.wrong(key, data, f"write {_describe(kind)}") from None
        except ValueError as error:
            raise self.wrong(key, data, str(error)) from None

    def table(self, data: Any, kind: type[msgspec.Struct], key: str) -> Any:
        if getattr(kind, "shorthand", False) and isinstance(data, str | list):
            data = {"command": data}
        if not isinstance(data, dict):
            raise self.wrong(key, data, "write a table of keys and values")
        fields = {field.name: field for field in msgspec.structs.fields(kind)}
        prefix = f"{key}." if key else ""
        values = {}
        for name, item in data.items():
            if name in fields and item is not None:
                values[name] = self.value(item, fields[name].type, prefix + name)
            elif name not in fields and not self.extra_keys:
                fix = f"did you mean `{prefix}{nearest(name, list(fields))}`?"
                # In TOML, a key that is added at the end of a file falls into its last table.
                if name in self.top_keys and not isinstance(item, dict):
                    fix = f"move `{name}` above the first [table]"
                raise self.error(f"unknown key `{one_line(prefix + name)}`; {fix}")
        for name, field in fields.items():
            if field.required and name not in values:
                raise self.error(f"`{prefix}{name}` is missing; add it as {_describe(field.type)}")
        try:
            return kind(**values)
        except ValueError as error:
            raise self.error(f"in `{key}`: {error}" if key else str(error)) from None

    def wrong(self, key: str, data: object, fix: str) -> BadInput:
        shown = one_line(msgspec.json.encode(data).decode(), 40)
        return self.error(f"`{one_line(key)}` cannot be {shown}; {fix}" if key else f"holds {shown}; {fix}")

    def error(self, message: str) -> BadInput:
        return BadInput(f"{self.source}: {message}")


def _describe(kind: Any) -> str:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is Annotated:
        meta = parts[1]
        lower = f" from {meta.ge}" if meta.ge is not None else ""
        lower = f" above {meta.gt}" if meta.gt is not None else lower
        upper = f" to {meta.le}" if meta.le is not None else ""
        return meta.description or f"{_describe(parts[0])}{lower}{upper}"
    if origin is Literal:
        return "one of " + ", ".join(f'"{part}"' for part in parts)
    if origin in (Union, UnionType):
        return " or ".join(_describe(part) for part in parts if part is not NoneType)
    return "a list in [brackets]" if origin is list else _NAMES.get(kind, "a table")
