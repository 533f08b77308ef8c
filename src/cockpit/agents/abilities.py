"""What cockpit can enforce on an agent, as its adapter declares it."""

from dataclasses import dataclass, replace
from typing import Literal

# When a budget is enforced: before the agent spends, after it reports the spend, or never during a run.
When = Literal["before", "after", "never"]

_LIMIT = {
    "before": "enforced before the spend",
    "after": "enforced once the spend is reported",
    "never": "not enforced during a run",
}
_NUDGE = {
    "next": "in the next request",
    "soon": "in the next request or the one after",
    "restart": "by cancelling the request in flight and prompting again",
    "file": "only if the program reads `$COCKPIT_NUDGES`",
}
_COST = {
    "reported": "reported by the agent",
    "estimated": "estimated from tokens",
    "optional": "as reported, else estimated from tokens, else unknown",
    "metered": "the provider's own count of tokens, at list prices",
}


@dataclass(frozen=True)
class Abilities:
    """`turns`, `tokens`, `money` and `cost` describe a run that does not go through the gateway."""

    title: str
    turns: When
    tokens: When
    money: When
    side_effects: When
    cost: Literal["reported", "estimated", "optional", "metered"]
    nudge: Literal["next", "soon", "restart", "file"]
    denies: bool = False  # cockpit can deny the agent's edit to a protected path
    names_failures: bool = False  # a rate limit and a bad login can be told from a crash
    window: bool = False  # the agent reports how much of a subscription's allowance is used
    ignores_repository: bool = False  # the agent ignores the worktree's settings, hooks and MCP servers
    caveats: tuple[str, ...] = ()
    without_gateway: tuple[str, ...] = ()  # further caveats, for runs that do not go through the gateway

    def through_gateway(self) -> "Abilities":
        """Returns what is enforced on a run whose model requests all go through the gateway."""
        limited = replace(self, turns="before", tokens="before", money="before", cost="metered")
        return replace(limited, names_failures=True, window=False, without_gateway=())

    def facts(self) -> dict[str, str]:
        return {
            "Turns": _LIMIT[self.turns],
            "Tokens": _LIMIT[self.tokens],
            "Money": _LIMIT[self.money],
            "Cost": _COST[self.cost],
            "Rate limit, bad login": "named" if self.names_failures else "may look like any failure",
            "Subscription window": "reported" if self.window else "not reported",
            "Side effects": _LIMIT[self.side_effects],
            "Time": "enforced",
            "Protected edits": "denied" if self.denies else "caught only in the diff",
            "Nudges arrive": _NUDGE[self.nudge],
            "Repository's agent config": "ignored" if self.ignores_repository else "up to the program",
        }

    def sentences(self) -> list[str]:
        facts = (f"{topic}: {fact}." for topic, fact in self.facts().items())
        return [*facts, *self.caveats, *self.without_gateway]
