"""Flags a change that makes the agents' rule documents, such as AGENTS.md, grow in files or in words."""

from cockpit.rules.paths import matches
from cockpit.rules.review.facts import Facts

ROUGHLY = 1.1
SLACK = 20  # how many words the documents may grow by, on top of the factor `ROUGHLY`


def faults(facts: Facts) -> list[str]:
    changes = [change for change in facts.changes if matches(facts.doctrine, change.path)]
    files = sum({"added": 1, "deleted": -1, "changed": 0}[change.kind] for change in changes)
    added = sum(len(line.split()) for change in changes for line in change.added)
    removed = sum(len(line.split()) for change in changes for line in change.removed)
    if files <= 0 and added <= removed * ROUGHLY + SLACK:
        return []
    paths = ", ".join(change.path for change in changes)
    return [f"rule documents grow by {files:+} files and {added - removed:+} words with no pay-down: {paths}"]
