"""Waiting for the world outside: look less often the longer it lasts, and tell the operator once."""

from cockpit.model.forge import RemoteError, Wait
from cockpit.model.outcome import Outcome
from cockpit.model.records import Decision
from cockpit.model.text import one_line
from cockpit.tasks import decisions
from cockpit.tasks.moves import editing
from cockpit.workspace.workspace import Workspace

SOONEST, LATEST = 30.0, 600.0  # seconds between looks
LONGEST = 3000.0  # the queue takes a wait of an hour for a clock that was set back
STUCK = 3600.0


def wait(ws: Workspace, task_id: str, why: str | RemoteError, *, may_stick: bool = False) -> Outcome:
    """With `may_stick`, the operator hears of it once the same thing has been waited for too long."""
    now, reason = ws.clock(), one_line(str(why), 400)
    with editing(ws, task_id, "ship-review", "landed") as task:
        earlier = ws.ledger.fact(f"wait:{task_id}", Wait)
        since = earlier.since if earlier and earlier.why == reason else now
        asked = why.until - now if isinstance(why, RemoteError) else 0
        until = now + max(min(max((now - since) / 4, SOONEST), LATEST), min(asked, LONGEST))
        ws.ledger.remember(f"wait:{task_id}", Wait(reason, since, until))
        # Behind a decision only the fact holds it back, so that an answer takes effect at once.
        if not ws.ledger.decisions.count("status = 'open' AND task = ?", task_id):
            task.not_before, task.delay = until, reason
            if may_stick and now - since > STUCK:
                block(ws, f"stuck:{task_id}", f"{one_line(task.title, 50)}: {reason}", reason)
    return Outcome("explicitly-neutral", f"{task_id} waits: {reason}")


def over(ws: Workspace, task_id: str) -> None:
    ws.ledger.forget(f"wait:{task_id}")
    unblock(ws, f"stuck:{task_id}")


def block(ws: Workspace, key: str, title: str, detail: str) -> None:
    """One blocker for as long as the trouble lasts, even if the operator has put it aside."""
    with ws.ledger.transaction():
        if not ws.ledger.fact(f"blocked:{key}", bool) or decisions.waiting_with(ws, key):
            ws.ledger.remember(f"blocked:{key}", True)
            proposal = "Take note. cockpit keeps looking, and goes on by itself once this is put right."
            decisions.ask(ws, Decision("blocker", title, key=key, detail=detail, proposal=proposal))


def unblock(ws: Workspace, key: str) -> None:
    if not ws.ledger.fact(f"blocked:{key}", bool):
        return
    with ws.ledger.transaction():
        ws.ledger.forget(f"blocked:{key}")
        decisions.withdraw(ws, "key = ?", key)
        for task in ws.ledger.tasks.where("state IN ('ship-review', 'landed')"):
            task.not_before = 0
            ws.ledger.tasks.save(task)
