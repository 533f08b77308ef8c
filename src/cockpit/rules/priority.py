"""Which choice a fire takes first, whatever the order in the config."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from cockpit.model.contract import Contract
from cockpit.model.records import Task
from cockpit.rules.paths import DOCS, DOCTRINE, matches


class Reason(Enum):
    """The most urgent comes first."""

    UNREACHABLE = "the product cannot be reached"
    DEPLOY_GATE = "the deploy gate is red"
    RED_TRUNK = "the trunk is red"
    RED_CI = "CI on the trunk is red"
    LANDED = "it has landed, and nothing else lands until it is settled"
    TO_LAND = "it waits to land"
    TO_REVIEW = "it waits for review"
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


def most_urgent(tasks: Sequence[tuple[Task, Contract | None]], worst_metric: str | None) -> Choice | None:
    choices = [Choice(task, _reason(task, contract, worst_metric)) for task, contract in tasks]
    return min(
        choices, key=lambda choice: (list(Reason).index(choice.reason), choice.task.rank), default=None
    )


def _reason(task: Task, contract: Contract | None, worst_metric: str | None) -> Reason:
    if task.origin == "repair" and task.key and task.state != "landed":
        return REPAIRS[task.key.split(":")[1]]
    if task.state in _WAITING:
        return _WAITING[task.state]
    if task.candidate:
        return Reason.BUILT_BEFORE
    if contract and worst_metric and contract.moves == worst_metric:
        return Reason.WORST_METRIC
    if contract and contract.scope and all(matches((*DOCS, *DOCTRINE), glob) for glob in contract.scope):
        return Reason.ONLY_DOCS
    return Reason.APPROVED if task.state in ("ready", "building") else Reason.NEXT
