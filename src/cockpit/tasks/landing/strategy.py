"""How far a landing goes. This strategy moves the local trunk; those in `forge/strategies/` go further."""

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


class Strategy:
    """The steps of a landing, in order. An `Outcome` ends the fire; a string says what it waits for."""

    def __init__(self, ws: Workspace) -> None:
        self.ws = ws

    def watches(self, task: Task) -> bool:
        """Whether to `catch_up` now although the task waits for the operator, who may answer elsewhere."""
        return False

    def catch_up(self, task: Task) -> "Outcome | None":
        """Catch up with what has happened elsewhere, before the candidate is brought to the tip."""
        return None

    def offer(self, task: Task) -> "Outcome | None":
        """Put the checked candidate to whoever else has a say."""
        return None

    def unmet(self, candidate: Candidate) -> list[str]:
        """What keeps the gate closed, beyond cockpit's own conditions."""
        return []

    def advance(self, task: Task, candidate: Candidate, lock: int) -> str | None:
        """Move the trunk. The gate is open."""
        return trunk.advance(self.ws, candidate.parent, candidate.commit, lock)

    def confirm(self, task: Task) -> "Outcome | None":
        """Make sure that what was sent has arrived."""
        return None

    def take_back(self, task: Task, tip: str, revert: str, lock: int) -> str | None:
        return trunk.advance(self.ws, tip, revert, lock)

    def has_outbox(self) -> bool:
        return False

    def send_outbox(self, trail: Trail) -> None:
        """Tidy up outside."""
