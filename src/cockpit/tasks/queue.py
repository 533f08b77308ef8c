"""Which tasks can move now, and what each of the others waits for."""

from functools import cache, partial

from cockpit.model.contract import Contract
from cockpit.model.records import Decision, State, Task
from cockpit.rules import metrics, priority
from cockpit.tasks import backlog, decisions, matrix, repairs
from cockpit.tasks.budget import spending, stalls
from cockpit.tasks.landing import landing
from cockpit.tasks.landing.strategy import Strategy
from cockpit.tasks.shipped import trunk_watch
from cockpit.workspace.workspace import Workspace

LOOP_OF: dict[State, str] = {
    **dict.fromkeys(("queued", "planning", "ready", "building"), "implementer"),
    **dict.fromkeys(("review", "ship-review", "landed"), "reviewer"),
}


class Queue:
    """The open tasks at one moment, after catching up with any reverts that the operator has made."""

    def __init__(self, ws: Workspace, strategy: Strategy | None = None) -> None:
        """With a `strategy`, a task that waits for a ship decision is due whenever its pull request needs polling."""
        trunk_watch.catch_up_if_free(ws)
        self.ws, self._strategy = ws, strategy
        self.tasks = backlog.open_tasks(ws)
        self._open = {task.id for task in self.tasks}
        self._inbox = decisions.waiting(ws)
        self._asked: dict[str | None, Decision] = {decision.task: decision for decision in self._inbox}
        self._landed = next((task for task in self.tasks if task.state == "landed"), None)
        self._repair = next((task for task in self.tasks if priority.what_is_red(task) == "trunk"), None)
        self._hold = cache(partial(spending.hold, ws))

    def due(self, loop: str) -> list[Task]:
        own = [task for task in self.tasks if LOOP_OF.get(task.state) == loop]
        return [task for task in own if not self.waits_for(task) or self._is_watched(task)]

    def most_urgent(self, loop: str) -> priority.Choice | None:
        worst = metrics.worst(self.ws.config.metrics, matrix.recent(self.ws))
        return priority.most_urgent([(task, self._contract(task)) for task in self.due(loop)], worst)

    def why_idle(self, loop: str) -> str:
        first = next((task for task in self.tasks if LOOP_OF.get(task.state) == loop), None)
        return f"{first.id} waits: {self.waits_for(first)}" if first else "no task needs it"

    def waits_for(self, task: Task) -> str | None:
        if decision := self._asked.get(task.id):
            return f"your answer to {decision.id} ({decision.kind})"
        if not task.open:
            return None
        if task.state == "parked":
            return "you kept it; edit it, submit it again or drop it"
        if reverted := backlog.waits_for_reverted(self.ws, task):
            return reverted
        if task.is_delayed(self.ws.clock()):
            return task.delay
        needs_green_trunk = task.state not in ("queued", "planning", "landed")
        if self._repair and needs_green_trunk and task.origin not in repairs.MAY_MEND:
            return f"the trunk is red, and {self._repair.id} repairs it"
        if task.state in ("ship-review", "landed"):
            if task.state == "ship-review" and self._landed:
                return f"{self._landed.id} has landed and is not settled yet"
            return landing.obstacle(self.ws, task)
        if task.origin in ("proposal", "follow-up") and stalls.stalled(self.ws, "landings"):
            return "work that agents proposed is paused after a stall; `cockpit resume` lifts that"
        if task.state == "review":
            return self._hold("reviewer")
        if task.state in ("queued", "planning"):
            return self._planning_waits_for(task)
        return None if task.unchecked else self._hold("implementer")

    def _is_watched(self, task: Task) -> bool:
        """Whether the task waits for a ship decision that the operator may answer on its pull request."""
        asked = self._asked.get(task.id)
        is_to_ship = asked and asked.kind == "ship" and not self._landed
        return bool(is_to_ship and self._strategy and self._strategy.watches(task))

    def _planning_waits_for(self, task: Task) -> str | None:
        if earlier := [id for id in task.after if id in self._open]:
            return f"{', '.join(earlier)} to ship"
        if len(self._inbox) >= self.ws.config.ahead and task.origin != "repair":
            return f"planning pauses while {len(self._inbox)} decisions wait in the inbox"
        if task.contract or task.edited:
            return None
        return self._hold("implementer")

    def _contract(self, task: Task) -> Contract | None:
        return self.ws.ledger.plans.get(task.plan).contract if task.plan else task.contract
