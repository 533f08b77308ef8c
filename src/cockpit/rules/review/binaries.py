"""Flags a new large file or compiled program, which stays in the history for ever and cannot be read in a diff."""

from cockpit.model.limits import MB
from cockpit.rules.manifests import PINS
from cockpit.rules.paths import matches
from cockpit.rules.review.facts import Facts

LARGE = 1 * MB
_COMPILED = ("\x7fELF", "\x00asm")


def faults(facts: Facts) -> list[str]:
    found = []
    for change in facts.changes:
        if change.kind != "added" or change.path in facts.scope or matches(PINS, change.path):
            continue
        size = sum(len(line) + 1 for line in change.added)
        if size > LARGE:
            found.append(f"it adds a large file: {change.path} ({size / MB:.0f} MB)")
        elif change.added and change.added[0].startswith(_COMPILED):
            found.append(f"it adds a compiled program: {change.path}")
    return found
