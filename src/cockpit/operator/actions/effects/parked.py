"""Answers to the questions for which a task is parked."""

from cockpit.model import effects
from cockpit.model.errors import BadInput
from cockpit.model.records import Move
from cockpit.model.text import one_line
from cockpit.operator.actions.effects.base import Handler, Meaning, Yes
from cockpit.rules import questions
from cockpit.tasks import backlog, decisions
from cockpit.workspace import hosts


class Question(Handler):
    effect: effects.TakeProposal

    def approve(self, yes: Yes) -> str:
        self._tell(self.decision.proposal)
        return super().approve(yes)

    def meaning(self, text: str, *, has_hash: bool) -> Meaning:
        if self.effect.from_agent:  # A "yes" or "no" is passed to the agent as plain text.
            return Yes() if questions.leaves_it_to_cockpit(text) else "words"
        return super().meaning(text, has_hash=has_hash)


class Hosts(Handler):
    """Only a yes opens the hosts. After any other answer the task goes on without them."""

    effect: effects.AllowHosts
    drops, yes_words = False, "allow( it| them)?"
    otherwise = "The hosts stay closed, and the task's next run gets your reason."

    def approve(self, yes: Yes) -> str:
        hosts.allow(self.ws, self.effect.hosts)
        allowed = set(hosts.allowed(self.ws))
        for other in decisions.waiting(self.ws):
            if isinstance(other.effect, effects.AllowHosts) and allowed.issuperset(other.effect.hosts):
                waiting = Hosts(self.ws, other)
                waiting._go_on(f"{self.decision.id} approved")
                self.ws.ledger.tasks.save(waiting.task)
        return self._go_on("approved")

    def reject(self, why: str) -> str:
        return self.answer(why)

    def answer(self, text: str) -> str:
        self.task.answers.append(f"{', '.join(self.effect.hosts)} cannot be reached from the box: {text}")
        return f"{self._resume('answered')}, and the hosts stay closed"

    def _go_on(self, how: str) -> str:
        self.task.answers.append(f"The box may now reach {', '.join(self.effect.hosts)}.")
        return self._resume(how)


class Drop(Handler):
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


class Spread(_BuildersRequest):
    effect: effects.AllowSpread
    refusal = "the further files are not allowed"

    def approve(self, yes: Yes) -> str:
        paths = self.ws.ledger.candidates.get(self.effect.candidate).paths
        self.task.reviewed_paths = [*(self.task.reviewed_paths or []), *paths]
        self.task.resume, self.task.feedback = "review", ""
        return super().approve(yes)


class Strike(_BuildersRequest):
    effect: effects.StrikeStep
    refusal, yes_words = "the step stands", "strike( it| the step)?"

    def approve(self, yes: Yes) -> str:
        self.task.strike(self.effect.step)
        return super().approve(yes)
