"""Reads Beads' `issues.jsonl`, which has one issue on each line."""

import re
from datetime import datetime
from pathlib import Path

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

_BLOCKING = ("blocks", "blocked-by", "waits-for")
_EPICS = ("epic", "milestone", "molecule")
# Beads also keeps its agents' mail and bookkeeping as issues.
_NOT_WORK = ("agent", "convoy", "decision", "event", "gate", "merge-request", "message", "rig", "role")


class _Link(msgspec.Struct):
    depends_on_id: str
    type: str = "blocks"


class _Comment(msgspec.Struct):
    text: str = ""


class _Issue(msgspec.Struct):
    id: str
    title: str
    status: str | None = None
    priority: str | None = None
    issue_type: str | None = None
    description: Prose = None
    design: Prose = None
    acceptance_criteria: Prose = None
    notes: Prose = None
    comments: list[_Comment] | None = None
    dependencies: list[_Link] | None = None
    created_at: str | None = None
    updated_at: datetime | None = None
    defer_until: datetime | None = None
    pinned: bool | None = None
    is_template: bool | None = None
    ephemeral: bool | None = None

    def linked(self, *kinds: str) -> list[str]:
        return [link.depends_on_id for link in self.dependencies or [] if link.type in kinds]


def read(text: str, path: Path, now: float) -> Backlog:
    issues: dict[str, _Issue] = {}
    # `splitlines` would also break at U+2028, which JSON allows inside a string.
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if not line.strip():
            continue
        record = parse_json(line, path, number)
        if isinstance(record, dict) and (record.get("_type", "issue") != "issue" or "_schema" in record):
            continue
        issue = typed(record, _Issue, f"{path}: line {number}")
        # A merge can leave two versions of an issue in the file.
        if issue.id not in issues or _seconds(issue.updated_at) >= _seconds(issues[issue.id].updated_at):
            issues[issue.id] = issue
    ordered = sorted(issues.values(), key=lambda issue: (priority_of(issue.priority), issue.created_at or ""))
    return Backlog("Beads", path, [_entry(issue, issues, now) for issue in ordered])


def _entry(issue: _Issue, issues: dict[str, _Issue], now: float) -> Entry:
    details = sections(
        ("", issue.description),
        ("Design", issue.design),
        ("Acceptance criteria", issue.acceptance_criteria),
        ("Notes", issue.notes),
        ("Comments", "\n\n".join(comment.text for comment in issue.comments or [])),
    )
    status = issue.status or "open"
    entry = Entry(
        issue.id, issue.id, issue.title, details, status, standing_of(status), issue.linked(*_BLOCKING)
    )
    entry.is_epic, entry.created = issue.issue_type in _EPICS, issue.created_at or ""
    entry.parent = next(iter(issue.linked("parent-child")), None)
    if parent := issues.get(entry.parent or ""):
        entry.context = sections(
            ("", f"{parent.id}: {parent.title}"),
            ("", parent.description),
            ("", parent.design),
            ("", parent.acceptance_criteria),
        )
    if entry.standing in (Standing.OPEN, None) and (reason := _why_not_now(issue, now)):
        entry.status, entry.standing = reason, Standing.SET_ASIDE
    return entry


def _why_not_now(issue: _Issue, now: float) -> str | None:
    if issue.issue_type in _NOT_WORK or issue.pinned or issue.is_template or issue.ephemeral:
        return "not work to build"
    if issue.linked("conditional-blocks"):
        return "needed only if another fails"
    return "deferred" if _seconds(issue.defer_until) > now else None


def _seconds(moment: datetime | None) -> float:
    # Go writes the year 1 for a time that was never set, and `timestamp` can overflow on that.
    return moment.timestamp() if moment and moment.year > 1970 else 0
