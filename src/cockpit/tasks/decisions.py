"""The operator's inbox."""

from typing import Literal

from cockpit.model.hashes import sha256
from cockpit.model.records import Decision
from cockpit.model.text import one_line
from cockpit.workspace.workspace import Workspace

HASH_LENGTH = 12
Closing = Literal["approved", "rejected", "answered"]


def digest(ws: Workspace, *parts: object) -> str:
    return sha256(ws.redactor.encode(parts))[:HASH_LENGTH]


def ask(ws: Workspace, decision: Decision) -> Decision:
    """With a `key`, it takes the place of the open decision that has the same one."""
    decision.title = one_line(decision.title, 160)
    shown = (decision.kind, decision.task, decision.title, decision.detail, decision.proposal, decision.rows)
    decision.hash = decision.hash or digest(ws, *shown)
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
    """The operator's no to this very proposal to drop a task stands until the task is edited or planned again."""
    if decision.effect != "drop":
        return None
    last = ws.ledger.decisions.last("task = ?", decision.task)
    if last is None or last.status != "rejected" or last.hash != decision.hash:
        return None
    queued = ws.ledger.moves.count("task = ? AND state = 'queued' AND at >= ?", decision.task, last.closed)
    return None if queued else last


def is_an_agents(ws: Workspace, decision: Decision) -> bool:
    """Whether it is a question that a planner or a builder raised, and not one of cockpit's own."""
    during = "task = ?1 AND agent IS NOT NULL AND at <= ?2 AND coalesce(ended, ?2) >= ?2"
    return decision.kind == "question" and ws.ledger.fires.count(during, decision.task, decision.at) > 0


def waiting(ws: Workspace) -> list[Decision]:
    return ws.ledger.decisions.where("status = 'open'")


def waiting_with(ws: Workspace, key: str) -> Decision | None:
    return ws.ledger.decisions.last("status = 'open' AND key = ?", key)


def withdraw(ws: Workspace, condition: str, *values: object) -> None:
    condition = f"status = 'open' AND {condition}"
    if not ws.ledger.decisions.count(condition, *values):
        return
    with ws.ledger.transaction():
        for decision in ws.ledger.decisions.where(condition, *values):
            decision.status, decision.closed = "withdrawn", ws.clock()
            ws.ledger.decisions.save(decision)
