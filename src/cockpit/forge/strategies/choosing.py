"""Which strategy a workspace lands by."""

from cockpit.ledger import landings
from cockpit.tasks.landing.strategy import Strategy
from cockpit.workspace.workspace import Workspace


def strategy(ws: Workspace) -> Strategy:
    """A landing that has been sent keeps its strategy, even if its commit changes `land` in the config."""
    land = landings.sent_by(ws.ledger) or ws.config.land
    if land == "push":
        from cockpit.forge.strategies.push import Push

        return Push(ws)
    if land == "pr":
        from cockpit.forge.strategies.pull_request import ByPullRequest

        return ByPullRequest(ws)
    return Strategy(ws)
