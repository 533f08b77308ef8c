"""The tasks as the overview lists them: those under way, the top of the backlog, and the last few that have ended."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from cockpit.model import words
from cockpit.model.clock import DAY
from cockpit.model.records import OPEN, Decision, Fire, Task
from cockpit.rules.totals import Total, total
from cockpit.workspace.workspace import Workspace

SHOWN = 40  # the most tasks that are listed of those that merely wait their turn
ENDED_SHOWN = 5


class WorkItem(Struct):
    task: Task
    stage: str
    agent: str
    spent: Total
    fire: Fire | None  # its latest
    decision: Decision | None


def items(ws: Workspace, inbox: Sequence[Decision], running: Collection[str | None]) -> list[WorkItem]:
    """Puts first what waits for the operator, and then the tasks that are `running`."""
    asked, tasks = {decision.task: decision for decision in inbox}, ws.ledger.tasks
    under_way = tasks.where(state=tuple(state for state in OPEN if state not in ("queued", "ready")))
    listed = {task.id: task for task in (*under_way, *tasks.first_in_backlog(SHOWN))}.values()
    ordered = sorted(listed, key=lambda task: (task.id not in asked, task.id not in running, task.rank))
    ended = tasks.ended_since(ws.clock() - DAY)[::-1][:ENDED_SHOWN]
    return [
        _item(ws, task, asked.get(task.id))
        for task in {task.id: task for task in (*ordered, *ended)}.values()
    ]


def _item(ws: Workspace, task: Task, decision: Decision | None) -> WorkItem:
    fires = ws.ledger.fires.where(task=task.id)
    runs = [fire for fire in fires if fire.agent]
    name = runs[-1].agent if runs else task.agent or ws.config.loop("implementer").agent
    agent = ws.config.agents.get(name or "")
    if agent and name == "default":  # The program's name says more than "default" does.
        name = agent.command[0].rpartition("/")[2] if agent.kind == "acp" else agent.kind
    stage = words.stage(task, is_asked=decision is not None)
    return WorkItem(task, stage, name or "", total(runs), fires[-1] if fires else None, decision)
