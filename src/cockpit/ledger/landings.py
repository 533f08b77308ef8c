"""Records a landing before the trunk moves, so that after a crash cockpit knows which task was landing."""

from cockpit.ledger.facts import Database, Fact

_TASK = Fact("landing", str)
_SENT = Fact("sent", str)


def under_way(ledger: Database) -> str | None:
    """Returns the id of the task whose landing has begun and is not yet recorded as done or undone."""
    return _TASK.get(ledger)


def begin(ledger: Database, task_id: str) -> None:
    _TASK.set(ledger, task_id)


def end(ledger: Database) -> None:
    _TASK.forget(ledger)


def land_when_sent(ledger: Database) -> str | None:
    """Returns what the config's `land` was when a still unconfirmed commit was sent to the remote, or None."""
    return _SENT.get(ledger)


def mark_sent(ledger: Database, land: str) -> None:
    _SENT.set(ledger, land)


def clear_sent(ledger: Database) -> None:
    _SENT.forget(ledger)
