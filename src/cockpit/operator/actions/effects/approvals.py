"""Answers to what the operator must read first: a plan, a candidate, a bypass or a table."""

from cockpit.model import effects
from cockpit.model.errors import BadInput, Refused
from cockpit.model.evidence import Approval
from cockpit.model.records import Move
from cockpit.operator.actions.effects.base import ForTheWorkspace, Handler, Meaning, Yes
from cockpit.rules import questions, stops
from cockpit.tasks import proposals
from cockpit.tasks.autonomy import milestones
from cockpit.tasks.judging import bypasses
from cockpit.tasks.moves import move
from cockpit.tasks.planning import plans


class ReadFirst(Handler):
    """A decision whose approval must quote its hash, to show that it was read. Free-text answers are refused."""

    def meaning(self, text: str, *, has_hash: bool) -> Meaning:
        if questions.is_dissent(text, drops=self.rejection_drops()):
            return "no"
        if has_hash and questions.is_assent(text, self.yes_words):
            return Yes()
        raise Refused(f"a {self.decision.kind} decision takes `cockpit approve` or `cockpit reject`")

    def _approval(self, yes: Yes) -> Approval:
        return Approval("operator", self.decision.hash, self.ws.clock(), yes.via)


class Plan(ReadFirst):
    otherwise = "It is planned again with your reason."

    def rejection_drops(self) -> bool:
        return self.task.contract is not None  # No agent rewrites the operator's own contract.

    def approve(self, yes: Yes) -> str:
        plans.approve(self.ws, self.task, self._approval(yes), ship=yes.ship)
        return f"{self.task.id} will be built" + (", and will ship if the gate opens" if yes.ship else "")

    def reject(self, why: str) -> str:
        if self.rejection_drops():
            return super().reject(why)
        self.task.feedback = f"The operator rejected the plan: {why}"
        self.task.answers.append(why)
        move(self.ws, self.task, "queued", f"plan rejected: {why}")
        return f"{self.task.id} will be planned again"


class _AboutACandidate(ReadFirst):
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


class Ship(_AboutACandidate):
    effect: effects.Ship

    def approve(self, yes: Yes) -> str:
        with self.ws.ledger.candidates.edit(self.effect.candidate) as candidate:
            candidate.approval = self._approval(yes)
        self.ws.ledger.moves.add(Move(self.task.id, self.task.state, "approved by the operator"))
        return f"{self.task.id} will land on {self.ws.trunk}"

    def reject(self, why: str) -> str:
        self.task.reviewed_paths = self.task.conflict = None
        return self._rebuild(why, f"The operator rejected the change: {why}")


class Bypass(_AboutACandidate):
    effect: effects.GrantBypass

    def approve(self, yes: Yes) -> str:
        asked = self.ws.ledger.candidates.get(self.effect.candidate).asks
        why = f"granted as asked: {asked.why}" if asked else "a one-time exception"
        return bypasses.grant(self.ws, self.task, self.effect.check, why)

    def reject(self, why: str) -> str:
        return self._rebuild(why, f"The operator refused the bypass: {why}\n\n{self.task.feedback}")


class Rows(Handler):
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


class Milestone(Rows, Plan):
    def approve(self, yes: Yes) -> str:
        parts = milestones.accept(self.ws, self.task, self.decision, yes.excepted)
        return f"{self.task.id} is split into {', '.join(part.id for part in parts)}"


class Proposals(Rows, ForTheWorkspace):
    effect: effects.ApplyRows
    otherwise = "Nothing is applied."

    def approve(self, yes: Yes) -> str:
        proposals.apply(self.ws, self.decision, self.effect.sender, yes.excepted)
        rows = len(self.decision.rows)
        return f"{rows - len(set(yes.excepted))} of {rows} rows are applied"
