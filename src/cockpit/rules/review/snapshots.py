"""A changed snapshot makes its test pass by definition, so a person looks at it."""

from cockpit.rules.paths import SNAPSHOTS, matches
from cockpit.rules.review.facts import Facts


def faults(facts: Facts) -> list[str]:
    changed = [
        change.path
        for change in facts.changes
        if matches(SNAPSHOTS, change.path) and not matches(facts.unlocks, change.path)
    ]
    return [f"snapshot files changed: {', '.join(changed)}"] if changed else []
