"""Flags changed snapshot files for the operator, since rewriting a snapshot can make any output pass its test."""

from cockpit.rules.paths import SNAPSHOTS, matches
from cockpit.rules.review.facts import Facts


def faults(facts: Facts) -> list[str]:
    snapshots = [change.path for change in facts.changes if matches(SNAPSHOTS, change.path)]
    changed = [path for path in snapshots if not matches(facts.unlocks, path)]
    return [f"snapshot files changed: {', '.join(changed)}"] if changed else []
