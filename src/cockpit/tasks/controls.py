"""Whether the loops may fire at all."""

from cockpit.model.records import Message
from cockpit.tasks import stalls
from cockpit.workspace.workspace import Workspace


def paused(ws: Workspace) -> str | None:
    """Why every loop is paused, if they are."""
    if ws.stop_file.exists():
        return "stopped"
    if stalls.stalled(ws, "builds"):
        return "paused after a stall"
    return "paused" if ws.ledger.fact("paused", bool) else None


def halt_fires(ws: Workspace) -> None:
    """Tells every running fire to end, with its work saved."""
    for fire in ws.ledger.fires.where("ended IS NULL"):
        ws.ledger.messages.add(Message("halt", "", fire.id))
