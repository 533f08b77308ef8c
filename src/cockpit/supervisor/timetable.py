"""Which loops should fire now, and when the others will."""

from cockpit import loops
from cockpit.ledger import locks
from cockpit.rules import schedule
from cockpit.tasks import controls
from cockpit.workspace.workspace import Workspace

WORKERS = ("implementer", "reviewer")


def due(ws: Workspace) -> list[str]:
    paused = controls.paused(ws)
    return [
        name
        for name in ws.config.loop_names
        if _is_due(ws, name, paused) and not locks.is_held(ws.lease(name))
    ]


def next_change(ws: Workspace) -> float:
    """The earliest moment at which a cadence alone makes a loop due."""
    moments = [
        schedule.next_fire(ws.config.loop(name), ws.ledger.loop(name), ws.clock())
        for name in ws.config.loop_names
    ]
    return min((moment for moment in moments if moment > ws.clock()), default=ws.clock() + 3600)


def retry_at(ws: Workspace) -> float | None:
    """When the next task that is backing off may be tried again."""
    tasks = ws.ledger.tasks.where(state=("planning", "building", "review"))
    return min((task.not_before for task in tasks if 0 < task.not_before - ws.clock() < 3600), default=None)


def _is_due(ws: Workspace, name: str, paused: str | None) -> bool:
    settings, state, now = ws.config.loop(name), ws.ledger.loop(name), ws.clock()
    if state.since is None:
        with ws.ledger.edit_loop(name) as state:
            state.since = now
    if (
        paused
        or state.paused
        or not settings.enabled
        or ws.config.lacks(name)
        or schedule.rest_until(state, now) > now
    ):
        return False
    return schedule.next_fire(settings, state, now) <= now or loops.find(name).has_work(ws, name)
