"""A fire has a claim on the task that its record names, for as long as its process lives."""

from cockpit.ledger import locks
from cockpit.model.records import Fire
from cockpit.workspace.workspace import Workspace


def live_fires(ws: Workspace, loop: str | None = None) -> list[Fire]:
    fires = [fire for fire in ws.ledger.fires.running() if loop in (None, fire.loop)]
    return [fire for fire in fires if locks.is_alive(ws.state_dir, fire)]


def claimant(ws: Workspace, task_id: str) -> Fire | None:
    fires = (fire for fire in ws.ledger.fires.running() if fire.task == task_id)
    return next((fire for fire in fires if locks.is_alive(ws.state_dir, fire)), None)
