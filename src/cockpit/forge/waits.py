"""Waiting for the world outside: look less often the longer it lasts, and tell the operator once."""

from cockpit.forge.records import RemoteError, Wait
from cockpit.ledger.facts import Fact
from cockpit.model.effects import TakeNote
from cockpit.model.outcome import Outcome
from cockpit.model.records import Decision
from cockpit.model.text import one_line
from cockpit.tasks import decisions
from cockpit.tasks.moves import editing
from cockpit.workspace.workspace import Workspace

SOONEST, LATEST = 30.0, 600.0  # seconds between looks
LONGEST = 3000.0  # the queue takes a wait of an hour for a clock that was set back
STUCK = 3600.0


WAIT = Fact("wait", Wait)  # for each task
_BLOCKED = Fact("blocked", bool)  # for each trouble of which the operator has been told


def wait(ws: Workspace, task_id: str, why: str | RemoteError, *, may_stick: bool = False) -> Outcome:
    """With `may_stick`, the operator hears of it once the same thing has been waited for too long."""
    now, reason = ws.clock(), one_line(str(why), 400)
    with editing(ws, task_id, "ship-review", "landed") as task:
        earlier = WAIT.of(task_id).get(ws.ledger)
        since = earlier.since if earlier and earlier.why == reason else now
        asked = why.until - now if isinstance(why, RemoteError) else 0
        until = now + max(min(max((now - since) / 4, SOONEST), LATEST), min(asked, LONGEST))
        WAIT.of(task_id).set(ws.ledger, Wait(reason, since, until))
        # Behind a decision only the fact holds it back, so that an answer takes effect at once.
        if not ws.ledger.decisions.count(status="open", task=task_id):
            task.not_before, task.delay = until, reason
            if may_stick and now - since > STUCK:
                block(ws, f"stuck:{task_id}", f"{one_line(task.title, 50)}: {reason}", reason)
    return Outcome("explicitly-neutral", f"{task_id} waits: {reason}")


def over(ws: Workspace, task_id: str) -> None:
    WAIT.of(task_id).forget(ws.ledger)
    unblock(ws, f"stuck:{task_id}")


def block(ws: Workspace, key: str, title: str, detail: str) -> None:
    """One blocker for as long as the trouble lasts, even if the operator has put it aside."""
    with ws.ledger.transaction():
        if not _BLOCKED.of(key).get(ws.ledger) or decisions.waiting_with(ws, key):
            _BLOCKED.of(key).set(ws.ledger, True)
            proposal = "Take note. cockpit keeps looking, and goes on by itself once this is put right."
            decisions.ask(
                ws, Decision("blocker", title, TakeNote(), key=key, detail=detail, proposal=proposal)
            )


def unblock(ws: Workspace, key: str) -> None:
    if not _BLOCKED.of(key).get(ws.ledger):
        return
    with ws.ledger.transaction():
        _BLOCKED.of(key).forget(ws.ledger)
        decisions.withdraw(ws, key=key)
        for task in ws.ledger.tasks.where(state=("ship-review", "landed")):
            task.not_before = 0
            ws.ledger.tasks.save(task)
