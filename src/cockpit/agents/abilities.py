"""What cockpit can enforce on an agent, as its adapter declares it."""

from dataclasses import dataclass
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
}


@dataclass(frozen=True)
class Abilities:
    title: str
    turns: When
    tokens: When
    money: When
    side_effects: When
    cost: Literal["reported", "estimated", "optional"]
    nudge: Literal["next", "soon", "restart", "file"]
    denies: bool = False  # cockpit can deny the agent's edit to a protected path
    names_failures: bool = False  # a rate limit and a bad login can be told from a crash
    window: bool = False  # the agent reports how much of a subscription's allowance is used
    hides_key: bool = False  # the agent's shell commands do not get the API key
    ignores_repository: bool = False  # the agent ignores the worktree's settings, hooks and MCP servers
    caveats: tuple[str, ...] = ()

    def facts(self) -> dict[str, str]:
        return {
            "Turns": _LIMIT[self.turns],
            "Tokens": _LIMIT[self.tokens],
            "Money": _LIMIT[self.money],
            "Side effects": _LIMIT[self.side_effects],
            "Time": "enforced",
            "Cost": _COST[self.cost],
            "Protected edits": "denied" if self.denies else "caught only in the diff",
            "Nudges arrive": _NUDGE[self.nudge],
            "Rate limit, bad login": "named" if self.names_failures else "may look like any failure",
            "Subscription window": "reported" if self.window else "not reported",
            "Key in shell commands": "removed" if self.hides_key else "visible",
            "Repository's agent config": "ignored" if self.ignores_repository else "up to the program",
        }

    def sentences(self) -> list[str]:
        return [*(f"{topic}: {fact}." for topic, fact in self.facts().items()), *self.caveats]
