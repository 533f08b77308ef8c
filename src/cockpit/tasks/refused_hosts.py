"""Offers to allow the hosts whose refusal has stopped a task."""

from cockpit.model.effects import AllowHosts, TryAgain
from cockpit.model.records import Decision, Task
from cockpit.model.text import one_line, some
from cockpit.workspace import hosts
from cockpit.workspace.workspace import Workspace

MOST = 10  # the most hosts in one decision


def latest(ws: Workspace, task: Task, *, twice: bool = False) -> list[str]:
    """Returns the hosts that the task's latest fire was refused, except those on which the operator has ruled.

    With `twice`, returns only those that an earlier fire was refused too: the agent has had a chance to do without.
    """
    *earlier, last = [fire.refused for fire in ws.ledger.fires.where(task=task.id)] or [[]]
    return _unruled(
        ws, task, [host for host in last if not twice or any(host in refused for refused in earlier)]
    )


def _lately(ws: Workspace, task: Task) -> list[str]:
    """Returns the hosts that any of the task's fires was refused since its last decision."""
    asked = ws.ledger.decisions.last(task=task.id)
    fires = [fire for fire in ws.ledger.fires.where(task=task.id) if not asked or fire.at >= asked.at]
    return _unruled(ws, task, [host for fire in reversed(fires) for host in fire.refused])


def _unruled(ws: Workspace, task: Task, refused: list[str]) -> list[str]:
    if not refused:
        return []
    closed = [one.effect for one in ws.ledger.decisions.where(task=task.id, status=("rejected", "answered"))]
    ruled = {
        *hosts.allowed(ws),
        *(host for effect in closed if isinstance(effect, AllowHosts) for host in effect.hosts),
    }
    return [host for host in dict.fromkeys(refused) if host not in ruled][:MOST]


def with_offer(ws: Workspace, task: Task, usual: Decision) -> Decision:
    """Returns the decision for a task that is being parked: an offer to allow its refused hosts, or else `usual`."""
    refused = latest(ws, task) if usual.kind == "question" else _lately(ws, task)
    if not refused:
        return usual
    failed_on = usual.effect.failed_on if isinstance(usual.effect, TryAgain) else None
    title = f"{one_line(task.title, 50)}: allow {some(refused)}?"
    decision = Decision("blocker", title, AllowHosts(failed_on, tuple(refused)), task=task.id, key=usual.key)
    decision.detail = (
        f"The box was refused {', '.join(refused)}. Code in a box can send the source to any host that you allow."
        f"\n\n{usual.detail}"
    )
    decision.proposal = f"Let this project's boxes reach {', '.join(refused)} from now on, and try again."
    return decision
