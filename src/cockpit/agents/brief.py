"""What a loop hands to an agent's run, and what it gets back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from cockpit.box.policy import Policy
from cockpit.config.schema import Agent
from cockpit.model.events import Event
from cockpit.model.redaction import Redactor
from cockpit.model.spend import Caps, Spent, Stop, Window


class Observer(Protocol):
    """The fire's side of a run."""

    def log(self, event: Event) -> None: ...

    def progress(self, state: "Progress") -> None:
        """Called whenever `state` changes, so that a crash loses no recorded spend."""

    def refusal(self, path: str) -> str | None:
        """Why the agent may not edit `path`, given from the worktree's root; None if it may."""

    def nudges(self) -> list[str]:
        """New words from the operator. Polled, like `halted`, about five times a second."""

    def halted(self) -> str | None:
        """Why the run must end now, if it must."""


@dataclass(frozen=True)
class Brief:
    agent: Agent
    role: str
    name: str  # the run's name, for the agent's own history
    prompt: str
    model: str | None  # None: the agent's own default
    effort: str | None
    caps: Caps
    policy: Policy  # starts in the worktree; the adapter adds the agent's program, login and state
    tmp: Path  # writable in the box, outside the worktree; holds the result and the notes
    inputs: Path  # read-only in the box
    redactor: Redactor

    @property
    def result_file(self) -> Path:
        return self.tmp / "result.json"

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
