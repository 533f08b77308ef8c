"""Chooses the model and the effort for each kind of agent work."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cockpit.config.schema import Activity, ModelChoice
from cockpit.model.evidence import Change
from cockpit.rules.paths import SENSITIVE, matches

SUBSTANTIAL_LINES = 200
SUBSTANTIAL_FILES = 8


class Choice(NamedTuple):
    model: str
    effort: str
    why: str


ACTIVITIES: dict[Activity, Choice] = {
    "plan": Choice("small", "medium", "planning a task"),
    "architecture": Choice("large", "high", "planning a milestone, or a task whose first plan failed"),
    "build": Choice("small", "medium", "a build"),
    "hard-build": Choice("large", "high", "a build that has already failed twice"),
    "review": Choice("small", "medium", "review of a small change"),
    "large-review": Choice("large", "high", "review of a substantial change"),
    "security": Choice("large", "high", "security audit of a change to sensitive files"),
    "drift": Choice("small", "high", "drift analysis"),
    "stall": Choice("large", "high", "finding the root cause of a stall"),
    "test": Choice("small", "medium", "using the product"),
    "sweep": Choice("small", "medium", "the weekly sweep"),
    "dream": Choice("small", "medium", "rewriting the memory file"),
}


def choose(activity: Activity, overrides: Mapping[Activity, ModelChoice]) -> Choice:
    usual, own = ACTIVITIES[activity], overrides.get(activity)
    if own is None:
        return usual
    return Choice(own.model or usual.model, own.effort or usual.effort, f"{usual.why} (models.{activity})")


def review_activity(changes: Sequence[Change]) -> Activity:
    if any(matches(SENSITIVE, change.path) for change in changes):
        return "security"
    lines = sum(len(change.added) + len(change.removed) for change in changes)
    return "large-review" if lines > SUBSTANTIAL_LINES or len(changes) > SUBSTANTIAL_FILES else "review"
