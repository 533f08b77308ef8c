"""The ways of landing. This one moves the local trunk; `push` and `pull_request` go further."""

from typing import TYPE_CHECKING

from cockpit.model.errors import Refused
from cockpit.model.records import Candidate, Task
from cockpit.workspace import trunk
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cockpit.model.outcome import Outcome


class CannotRevert(Refused):
    """Waiting will not help."""


class Way:
    """The steps of a landing, in order. An `Outcome` ends the fire; a string says what it waits for."""

    def __init__(self, ws: Workspace) -> None:
        self.ws = ws

    def watches(self, task: Task) -> bool:
        """Whether to `look` now although the task waits for the operator, who may answer elsewhere."""
        return False

    def look(self, task: Task) -> "Outcome | None":
        """Catch up with what has happened elsewhere, before the candidate is brought to the tip."""
        return None

    def offer(self, task: Task) -> "Outcome | None":
        """Put the checked candidate to whoever else has a say."""
        return None

    def advance(self, task: Task, candidate: Candidate, lock: int) -> str | None:
        """Move the trunk. The gate is open."""
        return trunk.advance(self.ws, candidate.parent, candidate.commit, lock)

    def confirm(self, task: Task) -> "Outcome | None":
        """Make sure that what was sent has arrived."""
        return None

    def take_back(self, task: Task, tip: str, revert: str, lock: int) -> str | None:
        return trunk.advance(self.ws, tip, revert, lock)

    def has_errands(self) -> bool:
        return False

    def run_errands(self, trail: Trail) -> None:
        """Tidy up outside."""


def of(ws: Workspace) -> Way:
    """A landing that is under way ends as it began, even if it changes the config."""
    land = ws.ledger.fact("sent", str) or ws.config.land
    if land == "push":
        from cockpit.tasks.ways.push import Push

        return Push(ws)
    if land == "pr":
        from cockpit.tasks.ways.pull_request import PullRequestWay

        return PullRequestWay(ws)
    return Way(ws)
