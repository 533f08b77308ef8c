"""Whether too much waits for review."""

from typing import TYPE_CHECKING

from cockpit.model.evidence import Probe
from cockpit.model.text import count
from cockpit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cockpit.workspace.github.client import Client

BACKLOG = 5


def look(ws: Workspace) -> Probe:
    return _of(ws.ledger.tasks.count("state IN ('review', 'ship-review')"), "candidate", "waiting")


def on_github(github: "Client") -> Probe | None:
    from cockpit.model.github import PullRequest

    if github.ws.config.land != "pr":
        return None
    return _of(
        sum(not pull.draft for pull in github.every("pulls?state=open", PullRequest)), "pull request", "open"
    )


def _of(number: int, noun: str, state: str) -> Probe:
    return Probe("review_backlog", "fail" if number >= BACKLOG else "pass", f"{count(number, noun)} {state}")
