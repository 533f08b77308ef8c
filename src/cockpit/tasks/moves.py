"""The one place where a task's state changes."""

from collections.abc import Iterator
from contextlib import contextmanager

from cockpit.model.errors import Refused
from cockpit.model.records import Decision, Move, State, Task
from cockpit.model.text import one_line
from cockpit.rules.moves import MOVES
from cockpit.tasks import decisions
from cockpit.workspace.workspace import Workspace


class Overtaken(Refused):
    """Someone else changed the task's state first, for example the operator by dropping it."""


class IllegalMove(Exception):
    """The move is not allowed from the task's state. This is a bug in cockpit, since callers must know the state."""


@contextmanager
def editing(ws: Workspace, task_id: str, *expected: State) -> Iterator[Task]:
    """Yields the task in a transaction and saves it. Raises `Overtaken` if it has left the `expected` states."""
    with ws.ledger.tasks.edit(task_id) as task:
        if expected and task.state not in expected:
            raise Overtaken(f"{task.id} is now {task.state}")
        yield task


def move(ws: Workspace, task: Task, state: State, why: str) -> None:
    """Changes the task's state, and withdraws its open decisions. Call this inside `editing`."""
    if state not in MOVES[task.state]:
        raise IllegalMove(f"{task.id} is {task.state}, and cannot become {state}")
    decisions.withdraw(ws, task=task.id)
    task.state, task.resume, task.not_before, task.delay = state, None, 0, ""
    task.since = ws.clock()
    if not task.open and task.ended is None:
        task.ended = ws.clock()
    ws.ledger.moves.add(Move(task.id, state, one_line(why, 300)))


def park(ws: Workspace, task: Task, resume: State, why: str, decision: Decision | None = None) -> None:
    """Parks the task, to go on later in state `resume`. Without a `decision` to ask, the caller must ask one."""
    move(ws, task, "parked", why)
    task.resume = resume
    task.tally.escalations += 1
    if decision:
        decision.task = task.id
        decisions.ask(ws, decision)
