"""What the reviewer's rules are told about a candidate."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from cockpit.model.evidence import Change
from cockpit.model.results import Artifact


@dataclass(frozen=True)
class Facts:
    changes: Sequence[Change]  # the author's own changes, without the acceptance tests
    exists: Callable[[str], bool] = lambda path: False  # whether the candidate has this file or folder
    read: Callable[[str], str] = lambda path: ""  # reads a file of the candidate
    read_old: Callable[[str], str] = lambda path: ""  # reads a file as it was before the change
    pages_with: Callable[[Iterable[str]], list[str]] = lambda words: []  # Markdown files with the words
    redact: Callable[[str], str] = lambda text: text  # blanks the secrets that cockpit knows
    artifacts: Sequence[Artifact] = ()
    unlocks: Sequence[str] = ()
    scope: Sequence[str] = ()
    reports: Sequence[str] = ()  # where the checks write their JUnit reports
    acceptance_tests: Sequence[str] = ()
    shown_tests: Sequence[str] = ()  # the text of each held-out test that the builder has seen
    has_doctests: Callable[[str], bool] = lambda path: False  # whether a JUnit report names the file
    doctrine: Sequence[str] = ()
    reviewer_changed: bool = False  # the candidate's config gives the reviewer other settings
    reviewer_command: Sequence[str] = ()

    def new_lines(self, change: Change) -> list[str]:
        """Returns the added lines, except those that were only moved, indented, or split off from another file."""
        lines = {line.strip() for line in change.added} - {""}
        moved = change.kind == "added" and len(lines & self._removed) > len(lines) / 2
        old = self._removed if moved else {line.strip() for line in change.removed}
        return [line for line in change.added if line.strip() not in old]

    @cached_property
    def _removed(self) -> set[str]:
        return {line.strip() for change in self.changes for line in change.removed}
