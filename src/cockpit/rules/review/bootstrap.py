"""A change may not bring its own reviewer, or a new one for later changes, without a recorded exception."""

from cockpit.rules.paths import matches
from cockpit.rules.review.facts import Facts

_REVIEWER = ("/.cockpit/prompts/evaluator*",)


def faults(facts: Facts) -> list[str]:
    altered = [change.path for change in facts.changes if matches(_REVIEWER, change.path)]
    altered += ["cockpit.toml"] * facts.reviewer_changed
    return [f"{path} alters the reviewer, which needs a one-time exception" for path in altered]
