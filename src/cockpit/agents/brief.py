"""What a loop hands to an agent's run, and what it gets back."""

from dataclasses import dataclass, field
from pathlib import Path

from cockpit.box.policy import Policy
from cockpit.box.protocol import Box
from cockpit.config.schema import Agent
from cockpit.model import limits
from cockpit.model.events import Event
from cockpit.model.redaction import Redactor
from cockpit.model.spend import Caps, Spent, Stop, Window

RESULT_FILE = "result.json"


class Observer:
    """How a run reports to its fire and hears from it. This base class ignores all and allows all."""

    def log(self, event: Event) -> None:
        """Write an event to the fire's log."""

    def progress(self, state: "Progress") -> None:
        """Called whenever `state` changes, so that a crash loses no recorded spend."""

    def refusal(self, path: str) -> str | None:
        """Returns why the agent may not edit `path`, given from the worktree's root, or None if it may."""

    def nudges(self) -> list[str]:
        """Returns the operator's new messages. It is called, like `halted`, about five times a second."""
        return []

    def halted(self) -> str | None:
        """Returns why the run must end now, or None if it may go on."""


@dataclass(frozen=True)
class Brief:
    agent: Agent
    role: str
    name: str  # the run's name, for the agent's own history
    prompt: str
    model: str | None  # None: the agent's own default
    effort: str | None
    caps: Caps
    box: Box
    policy: Policy  # starts in the worktree; the adapter adds the agent's program, login and state
    tmp: Path  # writable in the box, outside the worktree; holds the result and the notes
    inputs: Path  # read-only in the box
    redactor: Redactor

    def read_result(self) -> bytes | None:
        """Raises `BadInput` if the agent's result is too large."""
        return self.box.get(self.tmp, RESULT_FILE, limits.RESULT)

    @property
    def nudges_file(self) -> Path:
        return self.inputs / "nudges.txt"


@dataclass
class Progress:
    spent: Spent = field(default_factory=Spent)
    nudges: int = 0
    signals: dict[str, str] = field(default_factory=dict)
    model: str | None = None  # the one that really answered
    window: Window | None = None  # set only on a subscription
    last_words: str = ""


@dataclass(frozen=True)
class Ending:
    stop: Stop | None  # None: the agent finished by itself
    progress: Progress
