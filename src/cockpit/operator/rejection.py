"""What rejecting a decision does. It is settled here once, for the answer and for the words that announce it."""

from enum import StrEnum

from cockpit.model.records import Decision, Task
from cockpit.tasks import decisions
from cockpit.workspace.workspace import Workspace


class Rejection(StrEnum):
    REPLAN = "It is planned again with your reason."
    REBUILD = "It is built again with your reason."
    DROP = "The task is dropped; its work stays on a ref."
    KEEP_AND_GO_ON = "The task is kept, and its next run gets your reason."
    KEEP_PARKED = "The task is kept, and stays parked until you change it or drop it."
    REFUSE_FILES = "The further files are not allowed, and the builder gets your reason."
    KEEP_STEP = "The step stands, and the builder gets your reason."
    APPLY_NOTHING = "Nothing is applied."
    STAY_PAUSED = "The pause stays until `cockpit resume` lifts it."
    KEEP_CEILING = "The ceiling stays, and work goes on tomorrow."
    KEEP_FOLDER = "The folder stays, with its edits."
    IMPOSSIBLE = "It only tells you something, so there is nothing to reject; approve it to put it aside."


def of(ws: Workspace, decision: Decision) -> Rejection:
    if decision.task is None:
        return _for_workspace(ws, decision)
    task = ws.ledger.tasks.get(decision.task)
    if decision.kind in ("plan", "table"):
        return Rejection.DROP if task.contract else Rejection.REPLAN
    if decision.kind in ("ship", "bypass"):
        return Rejection.DROP if task.origin == "prepared" else Rejection.REBUILD
    if decision.effect == "drop":
        return Rejection.KEEP_AND_GO_ON if _a_run_could_help(ws, decision, task) else Rejection.KEEP_PARKED
    if decision.effect == "spread":
        return Rejection.REFUSE_FILES
    if decision.effect == "strike":
        return Rejection.KEEP_STEP
    return Rejection.DROP


def _for_workspace(ws: Workspace, decision: Decision) -> Rejection:
    if decision.kind == "stall":
        return Rejection.STAY_PAUSED
    if decision.effect == "raise":
        return Rejection.KEEP_CEILING
    if (decision.key or "").startswith("unsaved:"):
        return Rejection.KEEP_FOLDER
    if ws.ledger.fact(f"blocked:{decision.key}", bool):
        return Rejection.IMPOSSIBLE
    return Rejection.APPLY_NOTHING


def _a_run_could_help(ws: Workspace, decision: Decision, task: Task) -> bool:
    """If no agent would hear the operator, going on could only bring the same question back."""
    if task.resume is None or task.origin == "prepared" or task.edited:
        return False
    return task.contract is None or (decisions.is_an_agents(ws, decision) and not task.unchecked)
