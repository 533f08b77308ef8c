"""Reads Ralph's `prd.json`."""

import math
from itertools import pairwise
from pathlib import Path

import msgspec

from cockpit.config.backlogs.entries import Backlog, Entry, Prose, Standing, priority_of, sections, typed


class _Story(msgspec.Struct, rename="camel"):
    id: str
    title: str
    description: Prose = None
    acceptance_criteria: Prose = None
    notes: Prose = None
    priority: str | None = None
    passes: bool | None = None
    # Ralph itself has neither of these, but the loops that are derived from it do.
    depends_on: list[str] | None = None
    dependencies: list[str] | None = None


class _Prd(msgspec.Struct, rename="camel"):
    user_stories: list[_Story]
    branch_name: str | None = None
    description: Prose = None


def read(document: object, path: Path) -> Backlog:
    prd = typed(document, _Prd, path)
    stories = sorted(
        prd.user_stories, key=lambda one: priority_of(one.priority) if one.priority else math.inf
    )
    entries = [_entry(story, sections(("", prd.description))) for story in stories]
    # Ralph builds one story at a time, so each is written to rely on those before it without saying so.
    if not any(entry.depends_on for entry in entries):
        for earlier, later in pairwise(entry for entry in entries if entry.standing is Standing.OPEN):
            later.prefers_after.append(earlier.id)
    return Backlog("Ralph", path, entries, section=prd.branch_name or "")


def _entry(story: _Story, context: str) -> Entry:
    details = sections(
        ("", story.description), ("Acceptance criteria", story.acceptance_criteria), ("Notes", story.notes)
    )
    standing = Standing.DONE if story.passes else Standing.OPEN
    depends_on = story.depends_on or story.dependencies or []
    return Entry(
        story.id, story.id, story.title, details, standing.value, standing, depends_on, context=context
    )
