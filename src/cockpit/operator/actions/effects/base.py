"""What approving, rejecting and answering a decision do unless its effect says otherwise."""

from collections.abc import Collection
from functools import cached_property
from typing import Any, Literal, NamedTuple

from cockpit.model.errors import BadInput, Refused
from cockpit.model.records import Decision, Task
from cockpit.model.text import one_line, trim
from cockpit.rules import questions, stops
from cockpit.tasks import backlog
from cockpit.tasks.moves import move
from cockpit.workspace.workspace import Workspace

DROPPED = "The task is dropped; its work stays on a ref."


class Yes(NamedTuple):
    ship: bool = False
    excepted: Collection[str] = ()  # the ids of the table rows to leave out
    via: str = ""  # where and by whom it was given, if not at this machine; it goes into the receipt


Meaning = Yes | Literal["no", "words"]


class Handler:
    """By default, approving resumes the parked task, rejecting drops it, and free text goes to the task's next run."""

    yes_words = "try( it)? again|retry"  # a regex for further answers that approve this decision
    can_be_rejected = True
    lets_spending_go_on = False
    drops = True  # whether rejecting the decision drops its task
    otherwise = ""  # tells the operator what rejecting does, if it does not drop the task

    def __init__(self, ws: Workspace, decision: Decision) -> None:
        self.ws, self.decision = ws, decision
        self.effect: Any = decision.effect  # Subclasses narrow this type.

    @cached_property
    def task(self) -> Task:
        """Loads the decision's task. `answers._closing` saves it after the handler has changed it."""
        return self.ws.ledger.tasks.get(self.decision.task)

    def if_rejected(self) -> str:
        return DROPPED if self.rejection_drops() else self.otherwise

    def rejection_drops(self) -> bool:
        return self.drops

    def approve(self, yes: Yes) -> str:
        return self._resume("approved")

    def reject(self, why: str) -> str:
        backlog.drop(self.ws, self.task, f"{self.decision.id} rejected: {why}")
        return f"{self.task.id} is dropped; its work stays under refs/cockpit/{self.task.id}/"

    def answer(self, text: str) -> str:
        self._tell(text)
        return self._resume("answered")

    def meaning(self, text: str, *, has_hash: bool) -> Meaning:
        drops = self.rejection_drops()
        if questions.is_dissent(text, drops=drops):
            return "no"
        if questions.is_assent(text, self.yes_words) or questions.leaves_it_to_cockpit(text):
            return Yes()
        refuses_spending = self.lets_spending_go_on and questions.is_refusal(text)
        if refuses_spending or (drops and questions.opens_with_no(text)):
            command = f"cockpit reject {self.decision.id} --why TEXT"
            raise BadInput(f"any answer lets the work go on; to refuse, use `{command}`")
        return "words"

    def _tell(self, text: str) -> None:
        asked = trim(one_line(self.decision.detail or self.decision.title, 600))
        self.task.answers.append(f"Asked: {asked} Answered: {text}")

    def _resume(self, how: str) -> str:
        task = self.task
        if task.resume is None:
            raise Refused(f"{task.id} cannot go on; approve to drop it")
        stops.afresh(task.tally)
        task.unchecked |= task.origin == "prepared"
        move(self.ws, task, task.resume, f"{self.decision.id} {how}")
        return f"{task.id} goes on"


class ForTheWorkspace(Handler):
    """A decision that belongs to no task. Rejecting it leaves things as they are."""

    drops = False

    def reject(self, why: str) -> str:
        if not self.can_be_rejected:
            raise Refused(f"{self.decision.id}: {self.otherwise}")
        return self.otherwise
