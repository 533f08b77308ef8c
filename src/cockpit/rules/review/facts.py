from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cockpit.model.evidence import Change
from cockpit.model.results import Artifact


@dataclass(frozen=True)
class Facts:
    """All that a rule may know about a candidate."""

    changes: Sequence[Change]  # the author's own, without the acceptance tests
    exists: Callable[[str], bool] = lambda path: False  # a file or folder in the candidate
    read: Callable[[str], str] = lambda path: ""  # a file of the candidate
    pages_with: Callable[[Iterable[str]], list[str]] = lambda words: []  # its Markdown that holds any of them
    redact: Callable[[str], str] = lambda text: text  # blanks the keys that cockpit knows
    artifacts: Sequence[Artifact] = ()
    unlocks: Sequence[str] = ()
    doctrine: Sequence[str] = ()
    reviewer_changed: bool = False  # the candidate's config gives the reviewer other settings
    reviewer_command: Sequence[str] = ()

    @cached_property
    def deleted(self) -> list[Change]:
        return [change for change in self.changes if change.kind == "deleted"]

    def new_lines(self, change: Change) -> list[str]:
        """Lines that were only moved or indented, or whose file was renamed, are not new."""
        old = {line.strip() for line in change.removed}
        return [line for line in change.added if line.strip() not in old and line.strip() not in self._gone]

    @cached_property
    def _gone(self) -> set[str]:
        return {line.strip() for change in self.deleted for line in change.removed}
