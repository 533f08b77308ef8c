"""A milestone: the planner splits it into ordered tasks, and the operator approves them once."""

from collections.abc import Collection, Sequence

from cockpit.model.effects import SplitMilestone
from cockpit.model.errors import BadInput, Refused
from cockpit.model.records import Decision, Row, Task
from cockpit.model.results import Proposal
from cockpit.model.text import count, one_line
from cockpit.tasks import backlog, decisions
from cockpit.tasks.autonomy import levels
from cockpit.tasks.autonomy.ladder import TOP
from cockpit.tasks.moves import move
from cockpit.workspace.workspace import Workspace


def add(ws: Workspace, text: str, after: Sequence[str] = ()) -> Task:
    if (level := levels.level(ws)) < TOP:
        advice = "add it without --milestone, or see `cockpit autonomy`"
        raise Refused(f"a milestone needs L{TOP}, and L{level} is in force; {advice}")
    return backlog.add(ws, text, after, milestone=True)


def propose(ws: Workspace, task: Task, texts: Sequence[str]) -> None:
    """Asks the operator to approve the split of a milestone into `texts`. Call this inside `editing`."""
    cleaned = map(backlog.clean_text, texts)
    parts = [Proposal(backlog.title_of(text), kind="part", text=text) for text in cleaned]
    tasks = count(len(parts), "task")
    move(ws, task, "plan-review", f"a split into {tasks}")
    decision = Decision("table", f"{one_line(task.title, 100)}: {tasks}", SplitMilestone(), task=task.id)
    decision.rows = [Row(str(number), part) for number, part in enumerate(parts, 1)]
    decision.detail, decision.proposal = task.text, "Plan, build and ship these tasks, in this order."
    decisions.ask(ws, decision)


def accept(ws: Workspace, task: Task, table: Decision, excepted: Collection[str]) -> list[Task]:
    """Splits the milestone into the table's rows that are not `excepted`. Call this inside `editing`."""
    texts = [row.proposal.text for row in table.rows if row.id not in excepted]
    if not texts:
        raise BadInput(f"that leaves no task; to give up the milestone, use `cockpit task drop {task.id}`")
    return backlog.split(ws, task, texts)
