"""Each effect says what one kind of decision is about. `operator/actions/effects/` carries out the answers."""

from msgspec import Struct

from cockpit.model.spend import BudgetName


class _Effect(Struct, frozen=True, tag=True):
    """An effect is stored under its class's name, so renaming a class takes a migration."""


class BuildPlan(_Effect, frozen=True):
    plan: str


class Ship(_Effect, frozen=True):
    candidate: str


class GrantBypass(_Effect, frozen=True):
    candidate: str
    check: str


class ApplyRows(_Effect, frozen=True):
    sender: str  # the loop that proposed the rows


class SplitMilestone(_Effect, frozen=True):
    pass


class TryAgain(_Effect, frozen=True):
    failed_on: str | None = None  # the trunk's commit when a setup or a login failed


class AllowHosts(TryAgain, frozen=True):
    hosts: tuple[str, ...] = ()


class TakeProposal(_Effect, frozen=True):
    """A question. The task's next run gets the operator's answer, or the proposed answer if they just approve."""

    from_agent: bool = False  # true if a planner or a builder asked, false if cockpit did


class DropTask(_Effect, frozen=True):
    from_agent: bool = False


class AllowSpread(_Effect, frozen=True):
    candidate: str


class StrikeStep(_Effect, frozen=True):
    step: str


class RaiseBudget(_Effect, frozen=True):
    budget: BudgetName
    amount: float  # the whole new budget, not the increase


class AllowRuns(_Effect, frozen=True):
    amount: float


class RaiseCeiling(_Effect, frozen=True):
    ceiling: str  # cost or tokens
    amount: float  # what is added to the ceiling, for today only


class LiftStall(_Effect, frozen=True):
    stall: str


class RemoveFolder(_Effect, frozen=True):
    """Removes a worktree whose edits could not be saved."""


class TakeNote(_Effect, frozen=True):
    """Reports a problem outside cockpit, such as on GitHub. cockpit keeps watching it whatever the answer."""


Raise = RaiseBudget | AllowRuns | RaiseCeiling
Effect = (
    BuildPlan | Ship | GrantBypass | ApplyRows | SplitMilestone | TryAgain | AllowHosts | TakeProposal | DropTask
    | AllowSpread | StrikeStep | Raise | LiftStall | RemoveFolder | TakeNote
)  # fmt: skip
