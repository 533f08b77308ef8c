"""What was spent, on what, and how much of it led to a shipped change."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from cockpit.model.clock import DAY
from cockpit.model.records import Fire
from cockpit.rules.totals import Total, total
from cockpit.tasks.budget import spending
from cockpit.tasks.shipped import trunk_watch
from cockpit.workspace.workspace import Workspace

__all__ = ["Spend", "Total", "report", "total"]

_WASTEFUL_STOPS = ("check-failed", "rejected", "thrash", "wrong-contract")


class Spend(Struct):
    days: int
    total: Total
    today: Total
    daily_cost: float | None  # today's cost ceiling, or None if there is none
    daily_tokens: float
    convergent_changes: int
    cost_per_change: float | None  # the total cost divided by `convergent_changes`
    moved_nothing: float | None  # the share of the spend that `_outcomes` counts as wasted, from 0 to 1
    by_day: dict[str, Total]
    by_loop: dict[str, Total]
    by_model: dict[str, Total]
    by_fire: dict[str, Total]


def report(ws: Workspace, days: int = 30) -> Spend:
    fires = ws.ledger.fires.runs_from_day_of(ws.clock() - (days - 1) * DAY)
    ceilings = spending.days(ws, ws.config.loop("implementer").agent)
    moved, wasted = _outcomes(ws, fires)
    whole = total(fires)

    def by(key: Callable[[Fire], str]) -> dict[str, Total]:
        return {name: total(group) for name, group in _grouped(fires, key).items()}

    return Spend(
        days=days,
        total=whole,
        today=total(ws.ledger.fires.runs_today()),
        daily_cost=None if ceilings["cost"].ceiling == float("inf") else ceilings["cost"].ceiling,
        daily_tokens=ceilings["tokens"].ceiling,
        convergent_changes=moved,
        cost_per_change=whole.cost / moved if moved and whole.cost is not None else None,
        moved_nothing=_share(total(wasted), whole),
        by_day=by(lambda fire: fire.day),
        by_loop=by(lambda fire: fire.loop),
        by_model=by(lambda fire: fire.model or "unnamed"),
        by_fire=by(lambda fire: fire.id),
    )


def _grouped(fires: Iterable[Fire], key: Callable[[Fire], str]) -> dict[str, list[Fire]]:
    groups = defaultdict(list)
    for fire in fires:
        groups[key(fire)].append(fire)
    return groups


def _share(part: Total, whole: Total) -> float | None:
    if whole.cost:
        return (part.cost or 0) / whole.cost
    return part.tokens / whole.tokens if whole.tokens else None


def _outcomes(ws: Workspace, fires: Sequence[Fire]) -> tuple[int, list[Fire]]:
    """Returns how many convergent changes shipped, and the wasted runs: their work failed, was redone or was undone."""
    trunk_watch.catch_up_if_free(ws)
    by_task = _grouped((fire for fire in fires if fire.task), lambda fire: str(fire.task))
    moved, wasted = 0, []
    for id, runs in by_task.items():
        task = ws.ledger.tasks.get(id)
        landed = ws.ledger.fires.landed_convergent(id)
        convergent = task.state == "shipped" and landed
        moved += convergent
        split = task.state == "dropped" and ws.ledger.tasks.was_split(id)
        if not (task.open or convergent or split):
            wasted += runs
            continue
        builds = [fire for fire in runs if fire.stage == "build"]
        since = runs[runs.index(builds[-1]) :] if builds else []
        undone = any(fire.stop == "rejected" for fire in since) or (task.reverted and task.state == "parked")
        # A build is wasted if a later one replaced it. The last build is wasted too if it was rejected or reverted.
        wasted += [fire for fire in (builds if undone else builds[:-1]) if fire.stop is None]
        wasted += [fire for fire in runs if fire.stop in _WASTEFUL_STOPS]
    return moved, wasted
