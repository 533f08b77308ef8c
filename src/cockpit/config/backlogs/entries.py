"""What every tool's backlog is read into, and the helpers that the readers share."""

import json
import re
import unicodedata
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TypeVar

import msgspec

from cockpit.model.errors import BadInput
from cockpit.model.text import one_line

T = TypeVar("T")
Prose = str | list[str] | None  # Agents write these files, and give a list as readily as a paragraph.


class Standing(Enum):
    OPEN = "open"
    DONE = "done"
    CANCELLED = "cancelled"
    SET_ASIDE = "set aside"  # It is unfinished and not to be started, so nothing that depends on it can be.


_STATUSES = {
    Standing.OPEN: "open, pending, todo, to do, new, ready, next, backlog, planned, in progress, doing, hooked",
    Standing.DONE: "done, completed, complete, closed, finished, resolved, shipped, released",
    Standing.CANCELLED: "cancelled, canceled, wont do, wont fix, wontfix, rejected, dropped, abandoned, obsolete, "
    "duplicate, superseded, archived, tombstone",
    Standing.SET_ASIDE: "deferred, blocked, on hold, paused, postponed, icebox, someday, draft, pinned, review, "
    "in review",
}
_STANDINGS = {word: standing for standing, words in _STATUSES.items() for word in words.split(", ")}
_PRIORITIES = {"critical": 0, "high": 1, "medium": 2, "low": 3}


@dataclass(eq=False)
class Entry:
    """One task, story or issue."""

    id: str  # in the form in which `depends_on`, `prefers_after` and `parent` name it
    label: str  # the id as its tool shows it
    title: str
    details: str
    status: str
    standing: Standing | None  # None if the status is a word that cockpit does not know
    depends_on: list[str] = field(default_factory=list)
    prefers_after: list[str] = field(default_factory=list)  # followed unless that would make a cycle
    parent: str | None = None
    is_epic: bool = False  # if it has children, they are all of its work
    created: str = ""  # the time of its creation, if that is exact enough to tell it from others
    context: str = ""  # what the larger piece of work is for
    markdown: str = ""  # its own file, which the first release would have read as a checklist

    def __post_init__(self) -> None:
        self.title = " ".join(self.title.split())


@dataclass
class Backlog:
    tool: str
    place: Path  # the file or folder that holds the entries
    entries: list[Entry]  # in the order in which the tool would take them, dependencies aside
    section: str = ""  # the tag or branch within which the ids are unique
    is_whole: bool = True  # false for one file out of a folder
    put_away: set[str] = field(default_factory=set)  # the ids of finished entries that are kept elsewhere
    notes: list[str] = field(default_factory=list)


def standing_of(status: str) -> Standing | None:
    plain = re.sub("['’]", "", unicodedata.normalize("NFKC", status).casefold())
    return _STANDINGS.get(" ".join(re.findall(r"[^\W_]+", plain)))


def priority_of(priority: str | None) -> float:
    """Returns a number that is lowest for the most urgent. A missing priority is a medium one."""
    word = (priority or "").strip().casefold()
    number = re.fullmatch(r"p?(-?\d+(?:\.\d+)?)", word)
    return float(number[1]) if number else _PRIORITIES.get(word, _PRIORITIES["medium"])


def sections(*parts: tuple[str, Prose]) -> str:
    """Joins the parts that are not empty, each under its heading if it has one."""
    found = []
    for heading, prose in parts:
        text = "\n".join(f"- {line}" for line in prose) if isinstance(prose, list) else prose or ""
        if text := text.replace("\r\n", "\n").strip():
            found.append(f"## {heading}\n\n{text}" if heading else text)
    return "\n\n".join(found)


def parse_json(text: str, path: Path, first_line: int = 1) -> object:
    """Keeps numbers as text, so that the ids 7 and "7" are the same, and 3.10 is not 3.1."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, strict=False)
    except json.JSONDecodeError as error:
        where = f"{path}: line {first_line + error.lineno - 1}"
        fix = _fix_for(text[: error.pos].rstrip(), text[error.pos :])
        raise BadInput(f"{where}, column {error.colno} is not valid JSON: {error.msg}; {fix}") from None
    except RecursionError:
        raise BadInput(f"{path}: is nested too deeply to be a backlog; check the path") from None


def _fix_for(before: str, after: str) -> str:
    """Names the usual causes of an error in JSON, from the text on either side of it."""
    if after.startswith("<<<<<<<"):
        return "resolve the merge conflict"
    if after.startswith("```"):
        return "remove the Markdown fence"
    if after.startswith(("//", "/*", "#")):
        return "remove the comment"
    if before.endswith(",") and after.startswith(("]", "}")):
        return "remove the comma before it"
    return "correct it"


def typed(data: object, kind: type[T], source: object) -> T:
    """Ignores unknown keys, since each of these tools adds more with every release."""
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"{source}: {one_line(str(error), 200)}; correct that") from None
