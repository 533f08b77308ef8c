"""Refuses a change to the reviewer's prompt, program or settings, unless the operator grants a bypass."""

import re

from cockpit.rules.paths import matches
from cockpit.rules.review.facts import Facts

_REVIEWER = ("/.cockpit/prompts/evaluator*",)


def faults(facts: Facts) -> list[str]:
    command = " ".join(facts.reviewer_command)
    words = re.split(r"""[\s'";=]+""", command)
    files = {re.sub(r"^(.*[$)}]\w*|\.)/", "", word) for word in words if not word.startswith("/")}
    modules = [name.replace(".", "/") for name in re.findall(r"\s-m\s+(\w[\w.]*)", command)]
    globs = [*_REVIEWER, *(f"/{module}{end}" for module in modules for end in (".py", "/"))]
    endings = tuple(f"/{file}" for file in files) if "cd" in words else ()
    paths = [change.path for change in facts.changes]
    altered = [path for path in paths if path in files or path.endswith(endings) or matches(globs, path)]
    if facts.reviewer_changed:
        altered.append("cockpit.toml")
    return [f"{path} alters the reviewer, which needs a one-time exception" for path in altered]
