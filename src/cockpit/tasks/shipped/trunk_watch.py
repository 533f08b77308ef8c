"""Notices that the trunk has changed, so that reverts and rewrites reach the ledger and the receipts."""

import sqlite3
from contextlib import suppress

from msgspec import Struct

from cockpit.ledger import locks
from cockpit.ledger.facts import Fact
from cockpit.model.errors import Refused
from cockpit.workspace.workspace import Workspace


class Seen(Struct):
    """The point up to which cockpit has compared the shipped tasks with the trunk."""

    tip: str
    move: int  # the ledger's number for the latest state change of any task


_SEEN = Fact("trunk-seen", Seen)


def is_behind(ws: Workspace) -> bool:
    """Whether the trunk moved or a task shipped since the last comparison. It starts no process, so it is cheap."""
    seen = _SEEN.get(ws.ledger)
    if seen is None:
        return ws.ledger.tasks.count(state=("landed", "shipped")) > 0
    return seen.tip != ws.tip() or ws.ledger.moves.count(state="shipped", after=seen.move) > 0


def catch_up(ws: Workspace) -> None:
    """Compares the shipped tasks with the trunk, if that is due. Call this with the landing lock held."""
    if not is_behind(ws):
        return
    from cockpit.tasks.shipped import shipments  # imported late so that `cockpit status` starts quickly

    seen = _SEEN.get(ws.ledger)
    now = Seen(ws.tip(), ws.ledger.moves.highest_number())
    moves = ws.ledger.moves.where(state="shipped", after=seen.move if seen else 0)
    shipments.compare(ws, seen.tip if seen else None, now.tip, [move.task for move in moves])
    _SEEN.set(ws.ledger, now)


def catch_up_if_free(ws: Workspace) -> None:
    """Runs `catch_up` if the landing lock is free. Errors are ignored here, and left for the next fire to report."""
    with suppress(Refused, OSError, sqlite3.OperationalError):
        if is_behind(ws):
            with locks.attempt(ws.lock("landing")) as taken:
                if taken:
                    catch_up(ws)
