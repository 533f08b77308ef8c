"""Whether the loops may fire at all."""

from cockpit.ledger.facts import Fact
from cockpit.model.records import Message
from cockpit.tasks.budget import stalls
from cockpit.workspace.workspace import Workspace

_LEAVE = Fact("leave", bool)  # the operator has asked the supervisor to end
PAUSED = Fact("paused", bool)  # the operator has paused every loop


def paused(ws: Workspace) -> str | None:
    """Returns why every loop is paused, or None if they are not."""
    if ws.stop_file.exists():
        return "stopped"
    if stalls.stalled(ws, "builds"):
        return "paused after a stall"
    return "paused" if PAUSED.get(ws.ledger) else None


def halt_fires(ws: Workspace) -> None:
    """Tells every running fire to end, with its work saved."""
    for fire in ws.ledger.fires.running():
        ws.ledger.messages.add(Message("halt", "", fire.id))


def is_leaving(ws: Workspace) -> bool:
    return bool(_LEAVE.get(ws.ledger))


def set_leaving(ws: Workspace, leaving: bool) -> None:
    _LEAVE.set(ws.ledger, leaving)
