"""The reviewer's rules: plain code that runs before the evaluator does. Each returns the faults that it finds."""

import re
from collections.abc import Callable

from cockpit.model.evidence import Result
from cockpit.model.limits import MB
from cockpit.model.text import one_line
from cockpit.rules.manifests import PINS
from cockpit.rules.paths import SNAPSHOTS, is_source, is_test, matches
from cockpit.rules.review import links, secrets, stubs, tampering
from cockpit.rules.review.facts import Facts

Rule = Callable[[Facts], list[str]]

SHOWN = 20
_MARKERS = {"<<<<<<< ", ">>>>>>> "}
_REVIEWER = ("/.cockpit/prompts/evaluator*",)
_LITERAL = re.compile(r"""(?<![\w.])(\d+\.?\d*)\b|"([^"\n]+)"|'([^'\n]+)'""")
ROUGHLY = 1.1
SLACK = 20  # how many words the documents may grow by, on top of the factor `ROUGHLY`
LARGE = 1 * MB
_COMPILED = ("\x7fELF", "\x00asm")


def results(facts: Facts) -> list[Result]:
    details = {name: "\n".join(rule(facts)[:SHOWN]) for name, rule in REFUSING.items()}
    return [Result(name, "fail" if detail else "pass", detail) for name, detail in details.items()]


def flags(facts: Facts) -> list[str]:
    return [fault for rule in FLAGGING for fault in rule(facts)]


def _conflicts(facts: Facts) -> list[str]:
    """Refuses a change that adds git's conflict markers."""
    marked = [change.path for change in facts.changes if {line[:8] for line in change.added} >= _MARKERS]
    return [f"{path} still holds conflict markers; resolve them" for path in marked]


def _bootstrap(facts: Facts) -> list[str]:
    """Refuses a change to the reviewer's prompt, program or settings, unless the operator grants a bypass."""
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


def _fitting(facts: Facts) -> list[str]:
    """Flags product code that seems to copy the cases of a held-out test which the builder was shown."""
    # A line of a test counts as copied if new code has two of its literals, such as an input and its result.
    cases = [_values(line) for text in facts.shown_tests for line in text.splitlines()]
    found = []
    for change in facts.changes:
        if cases and is_source(change.path) and not is_test(change.path):
            new = _values("\n".join(facts.new_lines(change)))
            if copied := next((case & new for case in cases if len(case & new) >= 2), None):
                values = one_line(", ".join(sorted(copied)), 80)
                fault = f"holds values from a held-out test that the builder was shown: {values}"
                found.append(f"{change.path} {fault}")
    return found


def _values(text: str) -> set[str]:
    return {"".join(forms) for forms in _LITERAL.findall(text)} - {"0", "1", "2"}


def _paydown(facts: Facts) -> list[str]:
    """Flags a change that makes the agents' rule documents, such as AGENTS.md, grow in files or in words."""
    changes = [change for change in facts.changes if matches(facts.doctrine, change.path)]
    files = sum({"added": 1, "deleted": -1, "changed": 0}[change.kind] for change in changes)
    added = sum(len(line.split()) for change in changes for line in change.added)
    removed = sum(len(line.split()) for change in changes for line in change.removed)
    if files <= 0 and added <= removed * ROUGHLY + SLACK:
        return []
    paths = ", ".join(change.path for change in changes)
    return [f"rule documents grow by {files:+} files and {added - removed:+} words with no pay-down: {paths}"]


def _snapshots(facts: Facts) -> list[str]:
    """Flags changed snapshot files for the operator, since rewriting a snapshot can make any output pass its test."""
    paths = [change.path for change in facts.changes if matches(SNAPSHOTS, change.path)]
    changed = [path for path in paths if not matches(facts.unlocks, path)]
    return [f"snapshot files changed: {', '.join(changed)}"] if changed else []


def _binaries(facts: Facts) -> list[str]:
    """Flags a new large file or compiled program, which stays in the history for ever and cannot be read in a diff."""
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


# These refuse a candidate, unless the operator bypasses them by name.
REFUSING: dict[str, Rule] = {
    "secrets": secrets.faults,
    "conflicts": _conflicts,
    "stubs": stubs.faults,
    "links": links.faults,
    "bootstrap": _bootstrap,
}
# These leave the ship decision to the operator, at any autonomy level.
FLAGGING: list[Rule] = [tampering.faults, _fitting, _paydown, _snapshots, _binaries]
