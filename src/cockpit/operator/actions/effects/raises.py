"""Answers that raise a run's budget, a task's runs or the day's ceiling."""

import math
import re

from msgspec.structs import replace

from cockpit.config.units import Duration
from cockpit.model import effects
from cockpit.model.errors import BadInput
from cockpit.operator.actions.effects.base import ForTheWorkspace, Handler, Yes
from cockpit.tasks.budget import spending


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


class Budget(_Raise):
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


class Runs(_Raise):
    def _raise(self, amount: float, how: str) -> str:
        if amount < 1:
            raise BadInput("a raise must be at least one run; to refuse it, use `cockpit reject`")
        self.task.tally.extra_runs += int(amount)
        return self._resume(how)


class Ceiling(_Raise, ForTheWorkspace):
    effect: effects.RaiseCeiling
    otherwise = "The ceiling stays, and work goes on tomorrow."

    def _raise(self, amount: float, how: str) -> str:
        spending.raise_today(self.ws, self.effect.ceiling, amount)
        return "the loops go on"
