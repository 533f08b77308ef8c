"""The reviewer's rules: plain code that runs before the evaluator does. Each returns the faults that it finds."""

from collections.abc import Callable

from cockpit.model.evidence import Result
from cockpit.rules.review import (
    binaries,
    bootstrap,
    conflicts,
    fitting,
    links,
    paydown,
    secrets,
    snapshots,
    stubs,
    tampering,
)
from cockpit.rules.review.facts import Facts

Rule = Callable[[Facts], list[str]]

# These refuse a candidate, unless the operator bypasses them by name.
REFUSING: dict[str, Rule] = {
    "secrets": secrets.faults,
    "conflicts": conflicts.faults,
    "stubs": stubs.faults,
    "links": links.faults,
    "bootstrap": bootstrap.faults,
}
# These leave the ship decision to the operator, at any autonomy level.
FLAGGING: list[Rule] = [tampering.faults, fitting.faults, paydown.faults, snapshots.faults, binaries.faults]
SHOWN = 20


def results(facts: Facts) -> list[Result]:
    details = {name: "\n".join(rule(facts)[:SHOWN]) for name, rule in REFUSING.items()}
    return [Result(name, "fail" if detail else "pass", detail) for name, detail in details.items()]


def flags(facts: Facts) -> list[str]:
    return [fault for rule in FLAGGING for fault in rule(facts)]
