"""A change may not bring its own reviewer, or a new one for later changes, without a recorded exception."""

import re

from cockpit.rules.paths import matches
from cockpit.rules.review.facts import Facts

_REVIEWER = ("/.cockpit/prompts/evaluator*",)


def faults(facts: Facts) -> list[str]:
    command = " ".join(facts.reviewer_command)
    files = {word.removeprefix("./") for word in re.split(r"""[\s'";=]+""", command)}
    modules = [name.replace(".", "/") for name in re.findall(r"\s-m\s+(\w[\w.]*)", command)]
    globs = [*_REVIEWER, *(f"/{module}{end}" for module in modules for end in (".py", "/"))]
    altered = [change.path for change in facts.changes if change.path in files or matches(globs, change.path)]
    altered += ["cockpit.toml"] * facts.reviewer_changed
    return [f"{path} alters the reviewer, which needs a one-time exception" for path in altered]
