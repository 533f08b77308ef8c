"""Chooses a workspace's landing strategy from `land` in its config."""

from cockpit.ledger import landings
from cockpit.tasks.landing.strategy import Strategy
from cockpit.workspace.workspace import Workspace


def strategy(ws: Workspace) -> Strategy:
    """Returns the strategy for `land`. A commit already sent to the remote keeps its strategy if `land` changes."""
    land = landings.land_when_sent(ws.ledger) or ws.config.land
    if land == "push":
        from cockpit.forge.strategies.push import Push

        return Push(ws)
    if land == "pr":
        from cockpit.forge.strategies.pull_request import ByPullRequest

        return ByPullRequest(ws)
    return Strategy(ws)
