"""Compares what a run has spent with its budgets for turns, tokens, time, cost and side effects."""

from collections.abc import Mapping

from cockpit.model.spend import BUDGETS, BudgetName, Caps, NoRoom, Spent, Stop, amount
from cockpit.model.text import dollars, duration

WARN_AT = 0.8
_ROUNDING = 1e-9  # allows for float error, so that three requests of $0.10 fit into $0.30
_WORDS = {"turns": "turns", "tokens": "tokens", "seconds": "time", "cost": "money"}


def exceeded(spent: Spent, caps: Caps) -> BudgetName | None:
    """Returns the first budget that is overdrawn, or None. Using exactly the allowance does not overdraw it."""
    return next((name for name in BUDGETS if _used(spent, name) > getattr(caps, name) + _ROUNDING), None)


def no_room(spent: Spent, caps: Caps) -> BudgetName | None:
    """Returns the first budget that one more request, as large as the largest so far, would overdraw."""
    if spent.turns >= caps.turns:
        return "turns"
    if spent.tokens + max(spent.largest_tokens, 1) > caps.tokens:
        return "tokens"
    if caps.cost <= 0 or _used(spent, "cost") + spent.largest_cost > caps.cost + _ROUNDING:
        return "cost"
    return None


def warning(spent: Spent, caps: Caps, needed: Mapping[BudgetName, float]) -> str | None:
    """Returns a warning for the agent once most of a budget is used, or else None.

    `needed` is how much of each budget must be left for a request to be sent. That part does not count as usable.
    """
    for name in BUDGETS:
        usable = getattr(caps, name) - needed.get(name, 0)
        if 0 < WARN_AT * usable <= _used(spent, name) + _ROUNDING:
            used = f"You have used most of this run's budget for {_used_of_cap(name, spent, caps)}."
            return f"{used} Finish now, or write down in your notes where you are."
    return None


def stop(name: BudgetName, spent: Spent, caps: Caps, refused: NoRoom | None = None) -> Stop:
    detail = f"out of budget for {_used_of_cap(name, spent, caps)}"
    if refused and refused.budget == name != "turns":
        detail += f", as the next request could take {amount(name, getattr(refused, name))}"
    return Stop("budget", detail, budget=name)


def _used(spent: Spent, name: BudgetName) -> float:
    return getattr(spent, name) or 0


def _used_of_cap(name: BudgetName, spent: Spent, caps: Caps) -> str:
    used, cap = _used(spent, name), getattr(caps, name)
    if name == "cost":
        amounts = f"{dollars(used, spent.estimated)} of {dollars(cap)}"
    elif name == "seconds":
        amounts = f"{duration(used)} of {duration(cap)}"
    else:
        amounts = f"{used:,} of {cap:,}"
    return f"{_WORDS.get(name, 'side effects')} ({amounts})"
