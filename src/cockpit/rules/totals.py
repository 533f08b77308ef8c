"""What some runs cost together. A cost that is unknown is never counted as zero."""

from collections.abc import Sequence

from msgspec import Struct

from cockpit.model.records import Fire
from cockpit.model.text import dollars


class Total(Struct):
    runs: int
    tokens: int
    cost: float | None  # None if no run's cost is known
    unknown_runs: int  # the runs whose cost is not in `cost`
    estimated: bool
    api_equivalent: bool

    @property
    def money(self) -> str:
        partly = f" + {self.unknown_runs} unknown" if self.unknown_runs and self.cost is not None else ""
        suffix = " API-equivalent" if self.api_equivalent else ""
        return dollars(self.cost, self.estimated) + partly + suffix


def total(fires: Sequence[Fire]) -> Total:
    costs = [fire.spent.cost for fire in fires if fire.spent.cost is not None]
    return Total(
        runs=len(fires),
        tokens=sum(fire.spent.tokens for fire in fires),
        cost=round(sum(costs), 6) if costs or not fires else None,
        unknown_runs=len(fires) - len(costs),
        estimated=any(fire.spent.estimated for fire in fires),
        api_equivalent=any(fire.subscription for fire in fires),
    )
