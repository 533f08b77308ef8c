"""How much goes on without the operator."""

from cockpit.model.records import Plan, Task
from cockpit.workspace.workspace import Workspace


def level(ws: Workspace) -> int:
    return min(ws.config.autonomy, 1)


def approves_plan(ws: Workspace, task: Task, plan: Plan, earlier: Plan | None) -> int | None:
    """The level that approves this plan in the operator's place, if one does."""
    return None


def level_for(ws: Workspace, task: Task) -> int:
    """What a slow job or a proposal prepared is always the operator's to approve."""
    return min(level(ws), 1) if task.origin == "prepared" else level(ws)
