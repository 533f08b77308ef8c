"""No conflict is left half resolved."""

from cockpit.rules.review.facts import Facts


def faults(facts: Facts) -> list[str]:
    return [
        f"{change.path} still holds conflict markers; resolve them"
        for change in facts.changes
        if all(any(line.startswith(mark * 7 + " ") for line in change.added) for mark in "<>")
    ]
