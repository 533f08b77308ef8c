"""Which matter a fire takes first, whatever the order in the config."""

from collections.abc import Sequence
from typing import NamedTuple

from cockpit.model.contract import Contract
from cockpit.model.records import Task
from cockpit.rules.paths import DOCS, DOCTRINE, matches

REPAIRS = {
    "reachable": "the product cannot be reached",
    "deploy_gate": "the deploy gate is red",
    "trunk": "the trunk is red",
    "ci": "CI on the trunk is red",
}
_WAITING = {
    "landed": "it has landed, and nothing else lands until it is settled",
    "ship-review": "it waits to land",
    "review": "it waits for review",
}
_REVIEWED = "it has been built before, and finishing comes before starting"
_WORST = "it moves the worst metric"
_APPROVED = "its plan is approved"
_NEXT = "it is next in the backlog"
_DOCS = "only rules and docs are left"
_ORDER = [*REPAIRS.values(), *_WAITING.values(), _REVIEWED, _WORST, _APPROVED, _NEXT, _DOCS]


class Matter(NamedTuple):
    task: Task
    why: str


def most_urgent(tasks: Sequence[tuple[Task, Contract | None]], worst_metric: str | None) -> Matter | None:
    matters = [Matter(task, _why(task, contract, worst_metric)) for task, contract in tasks]
    return min(matters, key=lambda matter: (_ORDER.index(matter.why), matter.task.rank), default=None)


def _why(task: Task, contract: Contract | None, worst_metric: str | None) -> str:
    if task.origin == "repair" and task.key and task.state != "landed":
        return REPAIRS[task.key.split(":")[1]]
    if task.state in _WAITING:
        return _WAITING[task.state]
    if task.candidate:
        return _REVIEWED
    if contract and worst_metric and contract.moves == worst_metric:
        return _WORST
    if contract and contract.scope and all(matches((*DOCS, *DOCTRINE), glob) for glob in contract.scope):
        return _DOCS
    return _APPROVED if task.state in ("ready", "building") else _NEXT
