"""Works out which loops should fire now, and when the next loop or delayed task is due."""

from cockpit import loops
from cockpit.rules import schedule
from cockpit.supervisor import lease
from cockpit.tasks import controls
from cockpit.workspace.workspace import Workspace

WORKERS = ("implementer", "reviewer")


def due(ws: Workspace) -> list[str]:
    paused, names = controls.paused(ws), ws.config.loop_names
    return [name for name in names if _is_due(ws, name, paused) and not lease.is_taken(ws, name)]


def next_change(ws: Workspace) -> float:
    """Returns the next time at which a loop is scheduled to fire, or an hour from now if there is none."""
    now, names = ws.clock(), ws.config.loop_names
    moments = [schedule.next_fire(ws.config.loop(name), ws.ledger.loop(name), now) for name in names]
    return min((moment for moment in moments if moment > now), default=now + 3600)


def retry_at(ws: Workspace) -> float | None:
    """Returns the earliest time at which a task delayed in planning, building or review may be retried, or None."""
    tasks = ws.ledger.tasks.where(state=("planning", "building", "review"))
    return min((task.not_before for task in tasks if task.is_delayed(ws.clock())), default=None)


def _is_due(ws: Workspace, name: str, paused: str | None) -> bool:
    settings, state, now = ws.config.loop(name), ws.ledger.loop(name), ws.clock()
    if state.since is None:
        with ws.ledger.edit_loop(name) as state:
            state.since = now
    is_off = not settings.enabled or ws.config.lacks(name)
    if is_off or paused or state.paused or schedule.rest_until(state, now) > now:
        return False
    return schedule.next_fire(settings, state, now) <= now or loops.find(name).has_work(ws, name)
