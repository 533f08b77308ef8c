"""The base landing strategy, which moves only the local trunk. Those in `forge/strategies/` also push or merge."""

from cockpit.model.errors import Refused
from cockpit.model.outcome import Outcome
from cockpit.model.records import Candidate, Task
from cockpit.workspace import trunk
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace


class CannotRevert(Refused):
    """The commit cannot be reverted, and waiting will not help."""


class Strategy:
    """A landing's stages, in order. A stage returns an `Outcome` to end the fire, or a string to say why it waits."""

    def __init__(self, ws: Workspace) -> None:
        self.ws = ws

    def watches(self, task: Task) -> bool:
        """Whether to `catch_up` now although a ship decision is open, since the operator may answer on GitHub."""
        return False

    def catch_up(self, task: Task) -> Outcome | None:
        """Applies what has happened on the remote to the task and the trunk, before the candidate is rebased."""
        return None

    def offer(self, task: Task) -> Outcome | None:
        """Publishes the checked candidate for others to review, for example as a pull request."""
        return None

    def unmet(self, candidate: Candidate) -> list[str]:
        """Returns what keeps the gate closed, beyond cockpit's own conditions."""
        return []

    def advance(self, task: Task, candidate: Candidate, lock: int) -> str | None:
        """Moves the trunk to the candidate. It is called only when the gate is open."""
        return trunk.advance(self.ws, candidate.parent, candidate.commit, lock)

    def confirm(self, task: Task) -> Outcome | None:
        """Makes sure that a commit which was sent to the remote has arrived there."""
        return None

    def take_back(self, task: Task, tip: str, revert: str, lock: int) -> str | None:
        return trunk.advance(self.ws, tip, revert, lock)

    def has_outbox(self) -> bool:
        return False

    def send_outbox(self, trail: Trail) -> None:
        """Sends the updates that the remote still lacks, such as receipts."""
