"""Reads the names and values out of a file of settings, in whichever of the usual forms it is written."""

import io
import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".php", ".rb", ".exs", ".go", ".java", ".kt", ".swift", ".dart")
LONGEST_LINE = 20_000  # the most characters in a line that is searched; a longer one is data, and slow

_NAME = r"(?<![\w.-])([\w.-]{1,100})"
_QUOTED = rf"""{_NAME}["']?\]?\s{{0,20}}(?:=>|[:=]|(?<=["']),)\s{{0,20}}(?:"((?:[^"\\]|\\.)*)"|'([^']*)')"""
_BARE = rf"""{_NAME}\s{{0,20}}(?:=|:\s)\s{{0,20}}([^\s"'].*?)(?:\s[#;].*)?$"""
_ELEMENT = r"<([\w.-]{1,100})>([^<>]+)</"
_NETRC = r"\b(password)\s+(\S+)"
_PGPASS = r"(?m)^(?:[^:\n]*:){4}(.+)$"


class Setting(NamedTuple):
    name: str  # begins with the names of the tables around it, joined by dots
    value: str


def read(file_name: str, text: str) -> Iterator[Setting]:
    """Yields the settings that a parser finds, then those that a search of each line finds, in case parsing failed."""
    if is_dotenv(file_name):
        yield from _dotenv(text)
    elif file_name in (".netrc", "_netrc"):
        yield from (Setting(*found) for found in re.findall(_NETRC, text))
    elif file_name == ".pgpass":
        yield from (Setting("password", found) for found in re.findall(_PGPASS, text))
    else:
        with suppress(ValueError, RecursionError):
            yield from _leaves(_document(file_name, text), "", set())
    for line in text.splitlines():
        if len(line) <= LONGEST_LINE:
            yield from _in_line(line, is_code=file_name.endswith(CODE))


def is_dotenv(file_name: str) -> bool:
    return file_name.startswith((".env", ".dev.vars")) or file_name.endswith(".env")


def _dotenv(text: str) -> Iterator[Setting]:
    from dotenv.parser import parse_stream  # unlike `dotenv_values`, it prints nothing about a bad line

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield Setting(binding.key, binding.value)


def _document(file_name: str, text: str) -> object:
    """Raises `ValueError` if the text is not the TOML, YAML or JSON that the file's name calls for."""
    if file_name.endswith(".toml"):
        return tomllib.loads(text)
    if not file_name.endswith((".yml", ".yaml")):
        return json.loads(text, parse_int=str)
    import yaml

    try:
        # This loader builds nothing but text, lists and tables, whatever tags the file has.
        return list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        raise ValueError from error


def _leaves(node: object, name: str, seen: set[int]) -> Iterator[Setting]:
    if isinstance(node, str):
        yield Setting(name, node)
    elif id(node) not in seen:  # YAML aliases can repeat one table in many places
        seen.add(id(node))
        if isinstance(node, list):
            for item in node:
                yield from _leaves(item, name, seen)
        elif isinstance(node, dict):
            for key, item in node.items():
                own = node.get("name", key) if key == "value" else key  # as in Kubernetes' `env` lists
                yield from _leaves(item, f"{name}.{own}" if name else str(own), seen)


def _in_line(line: str, *, is_code: bool) -> Iterator[Setting]:
    quoted = re.findall(_QUOTED, line)
    yield from (Setting(name, double or single) for name, double, single in quoted)
    yield from (Setting(*found) for found in re.findall(_ELEMENT, line))
    if not is_code and not quoted:  # in code, a value without quotes is an expression
        yield from (Setting(name, value.strip()) for name, value in re.findall(_BARE, line))
