"""Whether the loops may fire at all."""

from cockpit.tasks import stalls
from cockpit.workspace.workspace import Workspace


def paused(ws: Workspace) -> str | None:
    """Why every loop is paused, if they are."""
    if ws.stop_file.exists():
        return "stopped"
    if stalls.stalled(ws, "builds"):
        return "paused after a stall"
    return "paused" if ws.ledger.fact("paused", bool) else None
