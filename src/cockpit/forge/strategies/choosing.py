"""Which strategy a workspace lands by."""

from cockpit.ledger import landings
from cockpit.tasks.landing.strategy import Strategy
from cockpit.workspace.workspace import Workspace


def strategy(ws: Workspace) -> Strategy:
    """A landing that is under way ends as it began, even if it changes the config."""
    land = landings.sent_by(ws.ledger) or ws.config.land
    if land == "push":
        from cockpit.forge.strategies.push import Push

        return Push(ws)
    if land == "pr":
        from cockpit.forge.strategies.pull_request import ByPullRequest

        return ByPullRequest(ws)
    return Strategy(ws)
