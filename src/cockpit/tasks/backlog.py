"""Adding, dropping and splitting tasks."""

from collections.abc import Sequence

from cockpit.model import limits
from cockpit.model.contract import Contract
from cockpit.model.effects import TakeProposal
from cockpit.model.errors import BadInput, Refused
from cockpit.model.records import OPEN, Decision, Move, Origin, Task
from cockpit.model.text import one_line
from cockpit.tasks.moves import editing, move, park
from cockpit.workspace.workspace import Workspace


def open_tasks(ws: Workspace) -> list[Task]:
    return sorted(ws.ledger.tasks.where(state=OPEN), key=lambda task: task.rank)


def clean_text(text: str) -> str:
    text = text.encode(errors="replace").decode().replace("\0", "").strip()
    if not text:
        raise BadInput("the text is empty; say what should be done")
    if len(text) > limits.TASK_TEXT:
        raise BadInput(f"the text is over the limit of {limits.TASK_TEXT:,} characters; shorten it")
    return text


def title_of(text: str) -> str:
    return one_line(text.partition("\n")[0], 200)


def add(
    ws: Workspace,
    text: str,
    after: Sequence[str] = (),
    *,
    origin: Origin = "operator",
    contract: Contract | None = None,
    key: str | None = None,
    milestone: bool = False,
    quick: bool = False,
) -> Task:
    text = clean_text(text)
    ws.record_trunk(ws.trunk)
    with ws.ledger.transaction():
        earlier = [ws.ledger.tasks.get(id) for id in after]
        if dropped := next((task for task in earlier if task.state == "dropped"), None):
            raise Refused(f"{dropped.id} was dropped and will never ship; leave it out of --after")
        task = Task(title_of(text), text, origin=origin, key=key, contract=contract, milestone=milestone)
        task.after, task.quick, task.since = [other.id for other in earlier], quick, ws.clock()
        ws.ledger.tasks.add(task)
        task.rank = float(task.id[1:])
        ws.ledger.tasks.save(task)
        ws.ledger.moves.add(Move(task.id, "queued", f"added ({origin})"))
    return task


def known(ws: Workspace, key: str) -> bool:
    return ws.ledger.tasks.count(key=key) > 0


def waits_for_reverted(ws: Workspace, task: Task) -> str | None:
    for id in task.after:
        if task.state != "landed" and ws.ledger.tasks.count(state="reverted", id=int(id[1:])):
            return f"{id} was reverted; bring it back, or go on without it with `cockpit task drop {id}`"
    return None


def drop(ws: Workspace, task: Task, why: str) -> None:
    """Drops the task, and asks the operator about the queued tasks that depend on it. Call this inside `editing`."""
    task.reverted |= task.state == "reverted"  # a revert lowers autonomy, so the drop must not hide it
    move(ws, task, "dropped", why)
    for waiting in dependents(ws, task):
        with editing(ws, waiting.id) as dependent:
            dependent.after.remove(task.id)
            if dependent.state == "queued":
                title = f"{dependent.title}: it was to follow {task.id}, which was dropped"
                proposal = f"Go on without {task.id}."
                decision = Decision("question", title, TakeProposal(), detail=task.text, proposal=proposal)
                park(ws, dependent, "queued", f"{task.id} was dropped", decision)
                dependent.tally.escalations -= 1  # `park` added one, but the operator caused this stop


def split(ws: Workspace, task: Task, texts: Sequence[str]) -> list[Task]:
    """Replaces the task with parts, each to follow the one before. Call this inside `editing`."""
    parts: list[Task] = []
    for number, text in enumerate(texts):
        part = add(ws, text, origin=task.origin, after=[parts[-1].id] if parts else task.after, key=task.key)
        part.part_of, part.rank, part.answers = task.id, task.rank + number / 1000, task.answers
        part.agent, part.model, part.cost = task.agent, task.model, task.cost
        part.attachments = task.attachments
        ws.ledger.tasks.save(part)
        parts.append(part)
    for waiting in dependents(ws, task):
        with editing(ws, waiting.id) as dependent:
            dependent.after = [parts[-1].id if id == task.id else id for id in dependent.after]
    move(ws, task, "dropped", f"split into {', '.join(part.id for part in parts)}")
    return parts


def dependents(ws: Workspace, task: Task) -> list[Task]:
    return [other for other in open_tasks(ws) if task.id in other.after]


def failed_since(ws: Workspace, moment: float) -> list[Task]:
    """Returns the tasks that got stuck, or were reverted, since `moment`."""
    return [task for task in ws.ledger.tasks.where(state=("parked", "reverted")) if task.since > moment]
