"""Which task a fire takes first. Repairs lead, and the `key` of each says what is red at which commit."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from cockpit.model.contract import Contract
from cockpit.model.records import Task
from cockpit.rules.paths import DOCS, DOCTRINE, matches


class Reason(Enum):
    """Why a task is chosen. The most urgent reason comes first."""

    TAKEN_OVER = "the operator has taken it over"
    UNREACHABLE = "the product cannot be reached"
    DEPLOY_GATE = "the deploy gate is red"
    RED_TRUNK = "the trunk is red"
    RED_CI = "CI on the trunk is red"
    LANDED = "it has landed, and nothing else lands until it is settled"
    TO_LAND = "it waits to land"
    TO_REVIEW = "it waits for review"
    QUICK = "it is a quick task"
    BUILT_BEFORE = "it has been built before, and finishing comes before starting"
    WORST_METRIC = "it moves the worst metric"
    APPROVED = "its plan is approved"
    NEXT = "it is next in the backlog"
    ONLY_DOCS = "only rules and docs are left"


REPAIRS = {
    "reachable": Reason.UNREACHABLE,
    "deploy_gate": Reason.DEPLOY_GATE,
    "trunk": Reason.RED_TRUNK,
    "ci": Reason.RED_CI,
}
_WAITING = {"landed": Reason.LANDED, "ship-review": Reason.TO_LAND, "review": Reason.TO_REVIEW}


class Choice(NamedTuple):
    task: Task
    reason: Reason


def by_urgency(tasks: Sequence[tuple[Task, Contract | None]], worst_metric: str | None) -> list[Choice]:
    choices = [Choice(task, _reason(task, contract, worst_metric)) for task, contract in tasks]
    order = list(Reason)
    return sorted(choices, key=lambda choice: (order.index(choice.reason), choice.task.rank))


def _reason(task: Task, contract: Contract | None, worst_metric: str | None) -> Reason:
    if task.state != "landed" and (what := what_is_red(task)):
        return REPAIRS[what]
    if task.state in _WAITING:
        return _WAITING[task.state]
    if task.quick:
        return Reason.QUICK
    if task.candidate:
        return Reason.BUILT_BEFORE
    if contract and worst_metric and contract.moves == worst_metric:
        return Reason.WORST_METRIC
    if contract and contract.scope and all(matches((*DOCS, *DOCTRINE), glob) for glob in contract.scope):
        return Reason.ONLY_DOCS
    return Reason.APPROVED if task.state in ("ready", "building") else Reason.NEXT


def repair_key(what: str, commit: str = "*") -> str:
    """Returns a repair task's `key`, or without `commit` a pattern for it. `what` is "trunk" or a probe's name."""
    return f"repair:{what}:{commit}"


def what_is_red(task: Task) -> str | None:
    return task.key.split(":")[1] if task.origin == "repair" and task.key else None
