"""What cockpit measured about a commit."""

from typing import Literal

from msgspec import Struct

from cockpit.model.contract import Step

Status = Literal["pass", "fail", "unknown"]
TestStatus = Literal["pass", "fail", "skip"]
Verdict = Literal["convergent", "explicitly-neutral", "drifting-neutral", "regressive", "unknown"]
SYMBOLS = {"pass": "✓", "fail": "✗", "unknown": "?", "not set up": "–"}


class Result(Struct, omit_defaults=True):
    """One check, step or rule on one commit."""

    name: str
    status: Status
    detail: str = ""
    was: Status | None = None  # on the trunk, where that is known
    seconds: float = 0
    flaky: bool = False
    tests: dict[str, TestStatus] | None = None  # from a JUnit report
    partial: bool = False  # a failure ended it early, so the report leaves tests out


class Reading(Struct, omit_defaults=True):
    """A metric's number or grade. No value means unknown, and `detail` says why."""

    value: float | str | None
    detail: str = ""
    seconds: float = 0


class Measurement(Struct):
    checks: dict[str, Result] = {}
    metrics: dict[str, Reading] = {}
    at: float = 0


class Movement(Struct, omit_defaults=True):
    name: str
    before: float | str | None
    after: float | str | None
    moved: Literal["better", "worse", "same", "unknown", "not compared"]
    detail: str = ""


class Change(Struct, frozen=True):
    """One path in a diff. A rename is a deletion and an addition."""

    path: str
    kind: Literal["added", "changed", "deleted"]
    added: list[str] = []
    removed: list[str] = []


class Review(Struct, omit_defaults=True):
    """The evaluator's answer."""

    verdict: Literal["ACCEPT", "REJECT"]
    reproduction: list[str] = []
    steps: list[Step] = []
    tried: str = ""


class Bypass(Struct):
    check: str
    why: str
    at: float


class Approval(Struct):
    by: Literal["operator", "advance", "autonomy", "reviewer"]  # advance: the operator, with the plan
    hash: str
    at: float
    note: str = ""


class Receipt(Struct):
    commit: str
    parent: str
    checks: list[Result] = []
    steps: list[Result] = []
    metrics: list[Movement] = []
    rules: list[Result] = []  # protection, scope, secrets and the reviewer's rules
    flags: list[str] = []  # reasons why only the operator may approve


PROBES = ("trunk_sync", "matrix", "deploy_lag", "deploy_gate", "review_backlog", "ci", "headroom")


class Probe(Struct):
    name: str
    status: Status | Literal["not set up"]
    detail: str = ""
