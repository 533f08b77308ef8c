"""The operator's inbox."""

from typing import Literal, Unpack

from cockpit.ledger.tables import Columns
from cockpit.model.effects import DropTask
from cockpit.model.hashes import sha256
from cockpit.model.records import Decision
from cockpit.model.text import one_line
from cockpit.workspace.workspace import Workspace

HASH_LENGTH = 12
Closing = Literal["approved", "rejected", "answered"]


def short_hash(ws: Workspace, *parts: object) -> str:
    return sha256(ws.redactor.encode(parts))[:HASH_LENGTH]


def ask(ws: Workspace, decision: Decision) -> Decision:
    """Puts the decision in the inbox. If it has a `key`, it replaces the open decision with the same key."""
    decision.title = one_line(decision.title, 160)
    shown = (decision.kind, decision.task, decision.title, decision.detail, decision.proposal, decision.rows)
    decision.hash = decision.hash or short_hash(ws, *shown)
    with ws.ledger.transaction():
        if kept := _kept_already(ws, decision):
            return kept
        earlier = waiting_with(ws, decision.key) if decision.key else None
        if earlier is None:
            return ws.ledger.decisions.add(decision)
        decision.id, decision.at = earlier.id, earlier.at
        decision.changed = earlier.changed or decision.hash != earlier.hash
        ws.ledger.decisions.save(decision)
    return decision


def _kept_already(ws: Workspace, decision: Decision) -> Decision | None:
    """Returns the same proposal to drop this task if the operator rejected it, and the task was not requeued since."""
    if not isinstance(decision.effect, DropTask):
        return None
    last = ws.ledger.decisions.last(task=decision.task)
    if last is None or last.status != "rejected" or last.hash != decision.hash:
        return None
    queued = ws.ledger.moves.last(task=decision.task, state="queued")
    return None if queued and queued.at >= (last.closed or 0) else last


def waiting(ws: Workspace) -> list[Decision]:
    return ws.ledger.decisions.where(status="open")


def waiting_with(ws: Workspace, key: str) -> Decision | None:
    return ws.ledger.decisions.last(status="open", key=key)


def withdraw(ws: Workspace, **which: Unpack[Columns]) -> None:
    which["status"] = "open"
    if not ws.ledger.decisions.count(**which):
        return
    with ws.ledger.transaction():
        for decision in ws.ledger.decisions.where(**which):
            decision.status, decision.closed = "withdrawn", ws.clock()
            ws.ledger.decisions.save(decision)
