"""Makes a task wait for the remote or GitHub. The longer a wait lasts, the less often cockpit tries again."""

from msgspec import Struct

from cockpit.forge.records import RemoteError
from cockpit.ledger.facts import Fact
from cockpit.model.effects import TakeNote
from cockpit.model.outcome import Outcome
from cockpit.model.records import Decision
from cockpit.model.text import one_line
from cockpit.tasks import decisions
from cockpit.tasks.moves import editing
from cockpit.workspace.workspace import Workspace

SOONEST, LATEST = 30.0, 600.0  # The bounds, in seconds, on the delay between tries without a rate limit.
LONGEST = 3000.0  # The longest delay for a rate limit. `Task.is_delayed` ignores one of an hour or more.
STUCK = 3600.0


class Wait(Struct):
    why: str
    since: float
    until: float


WAIT = Fact("wait", Wait)  # Stored under the id of each waiting task.
_BLOCKED = Fact("blocked", bool)  # True under a blocker's key from when it is opened until `unblock`.


def wait(ws: Workspace, task_id: str, why: str | RemoteError, *, may_stick: bool = False) -> Outcome:
    """Delays the task. With `may_stick`, opens a blocker once it has waited `STUCK` seconds for the same reason."""
    now, reason = ws.clock(), one_line(str(why), 400)
    with editing(ws, task_id, "ship-review", "landed") as task:
        earlier = WAIT.of(task_id).get(ws.ledger)
        since = earlier.since if earlier and earlier.why == reason else now
        asked = why.until - now if isinstance(why, RemoteError) else 0
        until = now + max(min(max((now - since) / 4, SOONEST), LATEST), min(asked, LONGEST))
        WAIT.of(task_id).set(ws.ledger, Wait(reason, since, until))
        # A task with an open decision is not delayed, so that the operator's answer takes effect at once.
        if not ws.ledger.decisions.count(status="open", task=task_id):
            task.not_before, task.delay = until, reason
            if may_stick and now - since > STUCK:
                stuck(ws, task_id, f"{one_line(task.title, 50)}: {reason}", reason)
    return Outcome("explicitly-neutral", f"{task_id} waits: {reason}")


def stuck(ws: Workspace, task_id: str, title: str, detail: str) -> None:
    """Opens a blocker that lasts for as long as the task waits."""
    block(ws, f"stuck:{task_id}", title, detail)


def clear(ws: Workspace, task_id: str) -> None:
    WAIT.of(task_id).forget(ws.ledger)
    unblock(ws, f"stuck:{task_id}")


def block(ws: Workspace, key: str, title: str, detail: str) -> None:
    """Opens or updates a blocker in the inbox. Once answered, it is not opened again until after `unblock`."""
    with ws.ledger.transaction():
        if not _BLOCKED.of(key).get(ws.ledger) or decisions.waiting_with(ws, key):
            _BLOCKED.of(key).set(ws.ledger, True)
            proposal = "Take note. cockpit keeps looking, and goes on by itself once this is put right."
            blocker = Decision("blocker", title, TakeNote(), key=key, detail=detail, proposal=proposal)
            decisions.ask(ws, blocker)


def unblock(ws: Workspace, key: str) -> None:
    if not _BLOCKED.of(key).get(ws.ledger):
        return
    with ws.ledger.transaction():
        _BLOCKED.of(key).forget(ws.ledger)
        decisions.withdraw(ws, key=key)
        for task in ws.ledger.tasks.where(state=("ship-review", "landed")):
            task.not_before = 0
            ws.ledger.tasks.save(task)
