"""Reads Backlog.md's task files, and any other Markdown file whose front matter makes it one task."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cockpit.config.backlogs.entries import Backlog, Entry, Standing, priority_of, standing_of, typed
from cockpit.config.reading import read_file
from cockpit.model.errors import BadInput
from cockpit.model.text import one_line, some

TOOL = "Backlog.md"
MOST_FILES = 10_000

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"\s*---[ \t]*\n(?:id|title) *:")
_KEY = re.compile(r"^(id|title|status) *:", re.MULTILINE)
_CRITERIA = re.compile(r"^#+ *acceptance criteria", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"^# +(.+)", re.MULTILINE)
# Backlog.md accepts `assignee: @name`, which is not YAML. Nothing here needs these lines.
_PEOPLE = re.compile(r"^(?:assignee|reporter):.*(?:\n[ \t-].*)*", re.MULTILINE)
_MARKER = re.compile(r"^<!-- [A-Z_:]+:(?:BEGIN|END) -->[ \t]*\n?", re.MULTILINE)


class _Fields(msgspec.Struct):
    id: str = ""
    title: str = ""
    status: str = ""
    priority: str = ""
    ordinal: float = math.inf
    description: str = ""
    created_date: str = ""
    parent_task_id: str = ""
    dependencies: list[str] | str = []
    references: list[str] | str = []
    documentation: list[str] | str = []


class _Config(msgspec.Struct):
    statuses: list[str] = []


class _TaskFile(NamedTuple):
    place_on_board: tuple[float, float, list[str]]
    entry: Entry


def is_task(text: str) -> bool:
    """A checklist may have front matter too, such as a title, so one sign of a task is not enough."""
    text = _with_newlines(text)
    front = _FRONT_MATTER.match(text)
    if front is None:
        return bool(_OPENING.match(text))
    keys = set(_KEY.findall(front[1]))
    return len(keys) > 1 or bool(keys and _CRITERIA.search(text))


def read_one(text: str, path: Path) -> Backlog:
    folder = path.resolve().parent
    entry = _task_file(text, path, _statuses(folder)).entry
    return Backlog(TOOL, folder, [entry], is_whole=False, put_away=_put_away(folder))


def read_folder(path: Path) -> Backlog:
    """Takes the folder of the task files, or the `backlog` folder that holds it."""
    folder = path / "tasks" if (path / "tasks").is_dir() else path
    paths = sorted(one for one in folder.glob("*.[mM][dD]") if not one.name.startswith(".") and one.is_file())
    if len(paths) > MOST_FILES:
        raise BadInput(
            f"{folder}: holds more than the limit of {MOST_FILES:,} files; move the finished ones out"
        )
    files, others, statuses = [], [], _statuses(folder.resolve())
    for one in paths:
        if is_task(text := read_file(one)):
            files.append(_task_file(text, one, statuses))
        elif one.name.casefold() != "readme.md":
            others.append(one.name)
    if not files and not statuses:
        raise BadInput(
            f"{folder}: holds no task files of Backlog.md; give their folder, or one backlog's file"
        )
    files.sort(key=lambda file: file.place_on_board)
    notes = [f"left out, with no task's front matter: {some(others)}"] if others else []
    if subfolders := sorted({one.relative_to(folder).parts[0] for one in folder.glob("*/**/*.md")}):
        notes.append(f"subfolders are not read, so import each by itself: {some(subfolders)}")
    entries = [file.entry for file in files]
    return Backlog(TOOL, folder, entries, put_away=_put_away(folder.resolve()), notes=notes)


def _task_file(markdown: str, path: Path, statuses: list[str]) -> _TaskFile:
    text = _with_newlines(markdown)
    front = _FRONT_MATTER.match(text)
    if front is None:
        raise BadInput(f"{path}: its front matter is not closed; end it with a line of `---`")
    # Blank lines stand in for what is taken out, so that an error names the line of the file.
    above = "\n" * text.count("\n", 0, front.start(1))
    without_people = _PEOPLE.sub(lambda match: "\n" * match[0].count("\n"), front[1])
    fields = typed(_parse_yaml(above + without_people, path), _Fields, path)
    body = _MARKER.sub("", text[front.end() :]).strip()
    heading = _HEADING.search(body)
    title = fields.title or (heading[1] if heading else path.stem)
    parts = [fields.description, body]
    if references := [*_listed(fields.references), *_listed(fields.documentation)]:
        parts.append(f"See: {', '.join(references)}")
    if fields.parent_task_id:
        parts.append(f"This is a subtask of {fields.parent_task_id}.")
    label, status = fields.id or path.stem, fields.status or "To Do"
    details = "\n\n".join(filter(None, parts))
    entry = Entry(
        _plain_id(label), label, title, details, status, _standing(status, statuses), markdown=markdown
    )
    entry.depends_on = [_plain_id(id) for id in _listed(fields.dependencies)]
    entry.parent = _plain_id(fields.parent_task_id) or None
    # Backlog.md gives an archived task's id to the next new one, so a date with no time could be of either.
    entry.created = fields.created_date if ":" in fields.created_date else ""
    by_number = [part.zfill(12) for part in entry.id.split(".")]
    return _TaskFile((fields.ordinal, priority_of(fields.priority), by_number), entry)


def _standing(status: str, statuses: list[str]) -> Standing | None:
    """A project names its own statuses, and Backlog.md takes the last of them to mean finished."""
    own = [one.casefold() for one in statuses]
    if standing_of(status) or status.casefold() not in own:
        return standing_of(status)
    return Standing.DONE if status.casefold() == own[-1] else Standing.OPEN


def _statuses(folder: Path) -> list[str]:
    config = folder.parent / "config.yml"
    # Backlog.md reads its config line by line, so the other lines need not be valid YAML.
    text = _with_newlines(read_file(config)) if folder.name == "tasks" and config.is_file() else ""
    found = re.search(r"^statuses:.*(?:\n[ \t\]-].*)*", text, re.MULTILINE)
    if found is None:
        return []
    above = "\n" * text.count("\n", 0, found.start())
    return typed(_parse_yaml(above + found[0], config), _Config, config).statuses


def _put_away(folder: Path) -> set[str]:
    paths = [*folder.parent.glob("completed/*.md"), *folder.parent.glob("archive/tasks/*.md")]
    return {_plain_id(path.stem.partition(" ")[0]) for path in paths}


def _plain_id(id: str) -> str:
    """`task-7`, `TASK-007` and `7` are one task, and a project that changes its prefix keeps the old in places."""
    found = re.fullmatch(r"(?!draft-)(?:[a-z]+-)?([\d.]+)", id.strip().casefold())
    return re.sub(r"\b0+(?=\d)", "", found[1]) if found else id.strip().casefold()


def _listed(value: list[str] | str) -> list[str]:
    return value if isinstance(value, list) else [part.strip() for part in value.split(",") if part.strip()]


def _with_newlines(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _parse_yaml(text: str, path: Path) -> Any:
    import yaml

    # In some releases the C loader has no limit on nesting, and a long text could overflow its stack.
    if len(text) > 20_000:
        raise BadInput(f"{path}: its front matter is over the limit of 20,000 characters; move text below it")
    try:
        # This loader builds nothing but text, lists and tables, so the id 4.10 is not the number 4.1.
        data = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}" if mark else "the front matter"
        problem = one_line(getattr(error, "problem", None) or str(error))
        raise BadInput(
            f"{path}: {where} is not valid YAML: {problem}; correct it, or quote its value"
        ) from None
    if not isinstance(data, dict):
        return data
    return {key: value for key, value in data.items() if value not in ("", "null", "~")}
