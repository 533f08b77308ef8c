from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cockpit.model.evidence import Change
from cockpit.model.results import Artifact


@dataclass(frozen=True)
class Facts:
    """All that a rule may know about a candidate."""

    changes: Sequence[Change]  # the author's own, without the acceptance tests
    exists: Callable[[str], bool] = lambda path: False  # a file or folder in the candidate
    read: Callable[[str], str] = lambda path: ""  # a file of the candidate
    redact: Callable[[str], str] = lambda text: text  # blanks the keys that cockpit knows
    artifacts: Sequence[Artifact] = ()
    unlocks: Sequence[str] = ()
    doctrine: Sequence[str] = ()
    reviewer_changed: bool = False  # the candidate's config gives the reviewer other settings


def new_lines(change: Change) -> list[str]:
    """Lines that were only moved or indented are not new."""
    old = {line.strip() for line in change.removed}
    return [line for line in change.added if line.strip() not in old]
