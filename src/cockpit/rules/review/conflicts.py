"""Refuses a change that adds git's conflict markers."""

from cockpit.rules.review.facts import Facts


def faults(facts: Facts) -> list[str]:
    found = []
    for change in facts.changes:
        if {"<<<<<<< ", ">>>>>>> "} <= {line[:8] for line in change.added}:
            found.append(f"{change.path} still holds conflict markers; resolve them")
    return found
