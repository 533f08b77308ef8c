"""Tells which tool a file is from. It goes by the content, since people rename and export these files."""

import re
from pathlib import Path

from cockpit.config import checklist
from cockpit.config.backlogs import backlog_md, beads, ralph, task_master
from cockpit.config.backlogs.entries import Backlog, parse_json
from cockpit.config.reading import read_file
from cockpit.model import limits
from cockpit.model.errors import BadInput

_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_JSON_LINES = re.compile(r'\s*\{.*\}\s*\n\s*\{"')


def read(path: Path, tag: str | None, now: float) -> Backlog | list[checklist.Item]:
    found = backlog_md.read_folder(path) if path.is_dir() else _read_file(path, tag, now)
    if tag is not None and (isinstance(found, list) or found.tool != task_master.TOOL):
        raise BadInput(f"{path}: only task-master's tasks.json has tags; leave out --tag")
    return found


def _read_file(path: Path, tag: str | None, now: float) -> Backlog | list[checklist.Item]:
    text, suffix = read_file(path, limits.BACKLOG), path.suffix.casefold()
    if not text.strip():
        raise BadInput(f"{path}: is empty; check the path")
    if suffix == ".jsonl" or _JSON_LINES.match(text):
        return beads.read(text, path, now)
    if suffix == ".json" or _JSON.match(text):
        return _read_json(text, path, tag, now)
    if backlog_md.is_task(text):
        return backlog_md.read_one(text, path)
    if items := checklist.items(text):
        return items
    raise BadInput(f"{path}: holds no checklist; write each task on a line that starts with `- [ ]`")


def _read_json(text: str, path: Path, tag: str | None, now: float) -> Backlog:
    document = parse_json(text, path)
    if isinstance(document, dict):
        if "userStories" in document:
            return ralph.read(document, path)
        if task_master.tags_of(document):
            return task_master.read(document, path, tag)
        if "issue_type" in document and "\n" not in text.strip():
            return beads.read(text, path, now)
    raise BadInput(
        f"{path}: has neither task-master's `tasks`, Ralph's `userStories` nor a Beads issue on each line; "
        "check the path"
    )
