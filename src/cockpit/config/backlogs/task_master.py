"""Reads task-master's `tasks.json`, which holds either one list of tasks or a list for each tag."""

from pathlib import Path
from textwrap import indent
from typing import Any

import msgspec

from cockpit.config.backlogs.entries import (
    Backlog,
    Entry,
    Prose,
    Standing,
    parse_json,
    priority_of,
    sections,
    standing_of,
    typed,
)
from cockpit.config.reading import read_file
from cockpit.model.errors import BadInput
from cockpit.model.text import one_line, some

TOOL = "task-master"
_DEFAULT_TAG = "master"


class _Task(msgspec.Struct, rename="camel"):
    id: str
    title: str
    status: str | None = None
    priority: str | None = None
    description: Prose = None
    details: Prose = None
    acceptance_criteria: Prose = None
    test_strategy: Prose = None
    dependencies: list[str] | None = None
    subtasks: "list[_Task] | None" = None

    @property
    def standing(self) -> Standing | None:
        return standing_of(self.status or "pending")


class _Tag(msgspec.Struct):
    tasks: list[_Task]


class _State(msgspec.Struct, rename="camel"):
    current_tag: str | None = None


def tags_of(document: dict[str, Any]) -> dict[str, Any]:
    """Returns each tag's table. A file from before tags counts as `master`, which is what task-master makes of it."""
    tags = {name: tag for name, tag in document.items() if isinstance(tag, dict) and "tasks" in tag}
    return tags or ({_DEFAULT_TAG: document} if "tasks" in document else {})


def read(document: dict[str, Any], path: Path, tag: str | None) -> Backlog:
    tags = tags_of(document)
    names = one_line(some(list(tags), 20), 600)
    if tag is None:
        tag = next(iter(tags)) if len(tags) == 1 else _current_tag(path)
    if tag not in tags:
        raise BadInput(f"{path}: has no tag `{one_line(tag)}`; give --tag with one of {names}")
    tasks = typed(tags[tag], _Tag, f"{path}, tag {one_line(tag)}").tasks
    tasks.sort(key=lambda task: priority_of(task.priority))
    # A dependency on `3.2` is one on task 3, or none at all once that subtask is finished.
    owners: dict[str, str | None] = {
        _full_id(task, subtask.id): None if _is_over(subtask) else task.id
        for task in tasks
        for subtask in task.subtasks or []
    }
    owners |= {task.id: task.id for task in tasks}
    notes = [f"only the tag `{tag}` was read; --tag takes any of {names}"] if len(tags) > 1 else []
    return Backlog(TOOL, path, [_entry(task, owners) for task in tasks], section=tag, notes=notes)


def _current_tag(path: Path) -> str:
    state = path.resolve().parent.parent / "state.json"
    if state.parent.name != ".taskmaster" or not state.is_file():
        return _DEFAULT_TAG
    return typed(parse_json(read_file(state), state), _State, state).current_tag or _DEFAULT_TAG


def _entry(task: _Task, owners: dict[str, str | None]) -> Entry:
    subtasks = task.subtasks or []
    details = sections(
        ("", task.description),
        ("Details", task.details),
        ("Acceptance criteria", task.acceptance_criteria),
        ("Test strategy", task.test_strategy),
        ("Subtasks", "\n".join(map(_subtask_text, subtasks))),
    )
    entry = Entry(task.id, f"task {task.id}", task.title, details, task.status or "pending", task.standing)
    for id in task.dependencies or []:
        owner = owners.get(id, id)
        if owner == id:
            entry.depends_on.append(id)
        elif owner:
            entry.prefers_after.append(owner)
    # Subtasks of two tasks may depend on each other in turn, which is no fault in the file.
    for subtask in subtasks:
        needed = [] if _is_over(subtask) else subtask.dependencies or []
        entry.prefers_after += filter(None, (owners.get(_full_id(task, id)) for id in needed))
    return entry


def _subtask_text(subtask: _Task) -> str:
    if subtask.standing is Standing.DONE:
        return f"- [x] {subtask.id}. {subtask.title}"
    if _is_over(subtask) or subtask.status == "deferred":
        return f"- {subtask.id}. {subtask.title} ({subtask.status}, so not part of this task)"
    after = f" (after {', '.join(subtask.dependencies)})" if subtask.dependencies else ""
    prose = (subtask.description, subtask.details, subtask.acceptance_criteria, subtask.test_strategy)
    lines = [f"- [ ] {subtask.id}. {subtask.title}{after}"]
    lines.append(indent(sections(*(("", part) for part in prose)), "  "))
    lines += [indent(_subtask_text(nested), "  ") for nested in subtask.subtasks or []]
    return "\n".join(filter(None, lines))


def _full_id(task: _Task, subtask_id: str) -> str:
    return subtask_id if "." in subtask_id else f"{task.id}.{subtask_id}"


def _is_over(task: _Task) -> bool:
    return task.standing in (Standing.DONE, Standing.CANCELLED)
