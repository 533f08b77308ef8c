"""Carries out the operator's approval, rejection or free-text answer, with a handler for each type of decision."""

import math
import re
from collections.abc import Collection
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from cockpit.config.units import Duration
from cockpit.model import effects
from cockpit.model.errors import BadInput, Refused
from cockpit.model.evidence import Approval
from cockpit.model.records import Decision, Message, Move, Task
from cockpit.model.text import one_line, trim
from cockpit.rules import questions, stops
from cockpit.tasks import backlog, proposals
from cockpit.tasks.autonomy import milestones
from cockpit.tasks.budget import spending, stalls
from cockpit.tasks.judging import bypasses
from cockpit.tasks.moves import move
from cockpit.tasks.planning import plans
from cockpit.workspace.workspace import Workspace

DROPPED = "The task is dropped; its work stays on a ref."


class Yes(NamedTuple):
    ship: bool = False
    excepted: Collection[str] = ()  # the ids of the table rows to leave out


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


class _Question(Handler):
    effect: effects.TakeProposal

    def approve(self, yes: Yes) -> str:
        self._tell(self.decision.proposal)
        return super().approve(yes)

    def meaning(self, text: str, *, has_hash: bool) -> Meaning:
        if self.effect.from_agent:  # A "yes" or "no" is passed to the agent as plain text.
            return Yes() if questions.leaves_it_to_cockpit(text) else "words"
        return super().meaning(text, has_hash=has_hash)


class _ReadFirst(Handler):
    """A decision whose approval must quote its hash, to show that it was read. Free-text answers are refused."""

    def meaning(self, text: str, *, has_hash: bool) -> Meaning:
        if questions.is_dissent(text, drops=self.rejection_drops()):
            return "no"
        if has_hash and questions.is_assent(text, self.yes_words):
            return Yes()
        raise Refused(f"a {self.decision.kind} decision takes `cockpit approve` or `cockpit reject`")

    def _approval(self) -> Approval:
        return Approval("operator", self.decision.hash, self.ws.clock())


class _Plan(_ReadFirst):
    otherwise = "It is planned again with your reason."

    def rejection_drops(self) -> bool:
        return self.task.contract is not None  # No agent rewrites the operator's own contract.

    def approve(self, yes: Yes) -> str:
        plans.approve(self.ws, self.task, self._approval(), ship=yes.ship)
        return f"{self.task.id} will be built" + (", and will ship if the gate opens" if yes.ship else "")

    def reject(self, why: str) -> str:
        if self.rejection_drops():
            return super().reject(why)
        self.task.feedback = f"The operator rejected the plan: {why}"
        self.task.answers.append(why)
        move(self.ws, self.task, "queued", f"plan rejected: {why}")
        return f"{self.task.id} will be planned again"


class _AboutACandidate(_ReadFirst):
    otherwise = "It is built again with your reason."

    def rejection_drops(self) -> bool:
        return self.task.origin == "prepared"  # A prepared commit has no builder to redo it.

    def _rebuild(self, why: str, feedback: str) -> str:
        if self.rejection_drops():
            return Handler.reject(self, why)
        self.task.feedback, self.task.unchecked = feedback, False
        self.task.answers.append(why)
        stops.afresh(self.task.tally)
        move(self.ws, self.task, "ready", f"{self.decision.kind} rejected: {why}")
        return f"{self.task.id} will be built again"


class _Ship(_AboutACandidate):
    effect: effects.Ship

    def approve(self, yes: Yes) -> str:
        with self.ws.ledger.candidates.edit(self.effect.candidate) as candidate:
            candidate.approval = self._approval()
        self.ws.ledger.moves.add(Move(self.task.id, self.task.state, "approved by the operator"))
        return f"{self.task.id} will land on {self.ws.trunk}"

    def reject(self, why: str) -> str:
        self.task.reviewed_paths = None
        return self._rebuild(why, f"The operator rejected the change: {why}")


class _Bypass(_AboutACandidate):
    effect: effects.GrantBypass

    def approve(self, yes: Yes) -> str:
        asked = self.ws.ledger.candidates.get(self.effect.candidate).asks
        why = f"granted as asked: {asked.why}" if asked else "a one-time exception"
        return bypasses.grant(self.ws, self.task, self.effect.check, why)

    def reject(self, why: str) -> str:
        return self._rebuild(why, f"The operator refused the bypass: {why}\n\n{self.task.feedback}")


class _Rows(Handler):
    def meaning(self, text: str, *, has_hash: bool) -> Meaning:
        if questions.is_dissent(text, drops=self.rejection_drops()):
            return "no"
        excepted = [] if questions.is_assent(text, self.yes_words) else questions.excepted_rows(text)
        if excepted is None:
            raise BadInput('answer a table with "go" or "go except 2, 5"')
        if self.decision.changed and not has_hash:
            fix = "read it again, and answer with --hash"
            raise Refused(f"{self.decision.id} has changed since it was first shown; {fix}")
        return Yes(excepted=excepted)


class _Milestone(_Rows, _Plan):
    def approve(self, yes: Yes) -> str:
        parts = milestones.accept(self.ws, self.task, self.decision, yes.excepted)
        return f"{self.task.id} is split into {', '.join(part.id for part in parts)}"


class _Drop(Handler):
    effect: effects.DropTask
    drops, yes_words = False, questions.DROP

    def if_rejected(self) -> str:
        if self._a_run_could_help():
            return "The task is kept, and its next run gets your reason."
        return "The task is kept, and stays parked until you change it or drop it."

    def approve(self, yes: Yes) -> str:
        backlog.drop(self.ws, self.task, f"{self.decision.id} approved")
        return f"{self.task.id} is dropped"

    def reject(self, why: str) -> str:
        task = self.task
        self._tell(why)
        if self._a_run_could_help():
            return self._resume(f"rejected: {why}")
        self.ws.ledger.moves.add(Move(task.id, task.state, one_line(f"kept by the operator: {why}", 300)))
        advice = f"change it with `cockpit task edit {task.id}`"
        if task.origin == "prepared":
            advice = "submit a mended branch, or overrule a check with `cockpit bypass`"
        return f"{task.id} is kept, and stays parked; to go on, {advice}"

    def meaning(self, text: str, *, has_hash: bool) -> Meaning:
        """Only a yes drops the task. Free text counts as no, but can send a prepared commit back to review."""
        if questions.opens_with_yes(text):  # "Yes, it is obsolete" counts as a plain yes.
            if questions.has_reservation(text):
                raise BadInput(f"answer {self.decision.id} with yes to drop the task, or with no to keep it")
            return Yes()
        usual = super().meaning(text, has_hash=has_hash)
        can_be_reviewed = self.task.origin == "prepared" and self.task.resume
        wants_a_review = can_be_reviewed and not questions.is_refusal(text)
        return "no" if usual == "words" and not wants_a_review else usual

    def _a_run_could_help(self) -> bool:
        """Whether an agent would get the reason for keeping the task. If not, a retry would only ask to drop again."""
        task = self.task
        if task.resume is None or task.origin == "prepared" or task.edited:
            return False
        return task.contract is None or (self.effect.from_agent and not task.unchecked)


class _BuildersRequest(Handler):
    """Only a yes grants the builder's request. Any other answer refuses it, and is passed on to the builder."""

    drops = False
    refusal: str

    def if_rejected(self) -> str:
        return f"{self.refusal.capitalize()}, and the builder gets your reason."

    def reject(self, why: str) -> str:
        return self._refuse(why, f"rejected: {why}")

    def answer(self, text: str) -> str:
        return self._refuse(text, "answered")

    def _refuse(self, words: str, how: str) -> str:
        self._tell(words)
        self.task.resume = "ready"
        return f"{self._resume(how)}; {self.refusal}, and the builder gets your words"


class _Spread(_BuildersRequest):
    effect: effects.AllowSpread
    refusal = "the further files are not allowed"

    def approve(self, yes: Yes) -> str:
        paths = self.ws.ledger.candidates.get(self.effect.candidate).paths
        self.task.reviewed_paths = [*(self.task.reviewed_paths or []), *paths]
        self.task.resume, self.task.feedback = "review", ""
        return super().approve(yes)


class _Strike(_BuildersRequest):
    effect: effects.StrikeStep
    refusal, yes_words = "the step stands", "strike( it| the step)?"

    def approve(self, yes: Yes) -> str:
        self.task.strike(self.effect.step)
        return super().approve(yes)


class _Raise(Handler):
    """A decision to raise a limit. The operator may answer with a number to use in place of the proposed amount."""

    effect: effects.Raise
    lets_spending_go_on = True

    def approve(self, yes: Yes) -> str:
        return self._raise(self.effect.amount, "approved")

    def answer(self, text: str) -> str:
        try:
            amount = self._figure(text)
        except ValueError:
            fix = f"answer with the figure alone, such as {self.effect.amount:g}"
            raise BadInput(f"to set the size of the raise, {fix}") from None
        if not 0 < amount < math.inf:
            raise BadInput("a raise must be above zero; to refuse it, use `cockpit reject`")
        self.decision.effect = replace(self.effect, amount=amount)
        self.ws.ledger.decisions.save(self.decision)
        return self._raise(amount, "answered")

    def _figure(self, text: str) -> float:
        return float(re.sub(r"^\$|,(?=\d{3}\b)", "", text))

    def _raise(self, amount: float, how: str) -> str:
        raise NotImplementedError


class _Budget(_Raise):
    effect: effects.RaiseBudget

    def answer(self, text: str) -> str:
        if re.search(r"\d", text):
            return super().answer(text)
        return f"{Handler.answer(self, text)} with the same budget; only a figure raises it"

    def _figure(self, text: str) -> float:
        return float(Duration.read(text)) if self.effect.budget == "seconds" else super()._figure(text)

    def _raise(self, amount: float, how: str) -> str:
        had = self.effect.amount / 2
        if amount <= had:
            raise BadInput(f"the run already had {had:g}; give the new budget in all, not the increase")
        self.task.raised[self.effect.budget] = amount
        return self._resume(how)


class _Runs(_Raise):
    def _raise(self, amount: float, how: str) -> str:
        if amount < 1:
            raise BadInput("a raise must be at least one run; to refuse it, use `cockpit reject`")
        self.task.tally.extra_runs += int(amount)
        return self._resume(how)


class _ForTheWorkspace(Handler):
    """A decision that belongs to no task. Rejecting it leaves things as they are."""

    drops = False

    def reject(self, why: str) -> str:
        if not self.can_be_rejected:
            raise Refused(f"{self.decision.id}: {self.otherwise}")
        return self.otherwise


class _Proposals(_Rows, _ForTheWorkspace):
    effect: effects.ApplyRows
    otherwise = "Nothing is applied."

    def approve(self, yes: Yes) -> str:
        proposals.apply(self.ws, self.decision, self.effect.sender, yes.excepted)
        rows = len(self.decision.rows)
        return f"{rows - len(set(yes.excepted))} of {rows} rows are applied"


class _Ceiling(_Raise, _ForTheWorkspace):
    effect: effects.RaiseCeiling
    otherwise = "The ceiling stays, and work goes on tomorrow."

    def _raise(self, amount: float, how: str) -> str:
        spending.raise_today(self.ws, self.effect.ceiling, amount)
        return "the loops go on"


class _Stall(_ForTheWorkspace):
    effect: effects.LiftStall
    otherwise, lets_spending_go_on = "The pause stays until `cockpit resume` lifts it.", True

    def approve(self, yes: Yes) -> str:
        stalls.lift(self.ws, self.effect.stall)
        return "the loops go on"

    def answer(self, text: str) -> str:
        self.ws.ledger.messages.add(Message("directive", text, "implementer"))
        return self.approve(Yes())


class _Blocker(_ForTheWorkspace):
    def approve(self, yes: Yes) -> str:
        return f"{self.decision.id} is approved. {self.decision.proposal}".strip()

    def answer(self, text: str) -> str:
        raise BadInput(f"no agent would hear that; answer {self.decision.id} with yes or no")


class _Folder(_Blocker):
    """Asks to remove a worktree whose edits could not be saved. Once approved, `supervisor/recovery.py` removes it."""

    otherwise = "The folder stays, with its edits."


class _Note(_Blocker):
    otherwise = "It only tells you something, so there is nothing to reject; approve it to put it aside."
    can_be_rejected = False


_HANDLERS: dict[type, type[Handler]] = {
    effects.TryAgain: Handler,
    effects.TakeProposal: _Question,
    effects.BuildPlan: _Plan,
    effects.Ship: _Ship,
    effects.GrantBypass: _Bypass,
    effects.SplitMilestone: _Milestone,
    effects.DropTask: _Drop,
    effects.AllowSpread: _Spread,
    effects.StrikeStep: _Strike,
    effects.RaiseBudget: _Budget,
    effects.AllowRuns: _Runs,
    effects.ApplyRows: _Proposals,
    effects.RaiseCeiling: _Ceiling,
    effects.LiftStall: _Stall,
    effects.RemoveFolder: _Folder,
    effects.TakeNote: _Note,
}


def handler(ws: Workspace, decision: Decision) -> Handler:
    return _HANDLERS[type(decision.effect)](ws, decision)
