"""Tracks the inbox's cursor and marked rows, so that a key press never answers the wrong decision."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cockpit.model.records import Decision
from cockpit.workspace.workspace import Workspace

SETTLE = 0.5  # seconds for which a decision cannot be answered if the cursor moved to it by itself
Key = tuple[Path, str]


class Waiting(NamedTuple):
    """A decision and its workspace, so that one inbox can list the decisions of several workspaces."""

    ws: Workspace
    decision: Decision
    project: str = ""  # the project's name, which an inbox of several projects shows before the title

    @property
    def key(self) -> Key:
        return self.ws.root, self.decision.id

    @property
    def name(self) -> str:
        return f"{self.project} {self.decision.id} {self.decision.kind}".lstrip()

    @property
    def version(self) -> tuple[Key, str]:
        return self.key, self.decision.hash


class InboxCursor:
    def __init__(self) -> None:
        self.entries: list[Waiting] = []
        self.current: Waiting | None = None
        self.gone = False  # whether `current` was closed elsewhere; its row stays until the cursor moves
        self.changed = False  # whether `current` has changed without the operator acknowledging it yet
        self.marks: dict[Key, Waiting] = {}
        self.lost_marks = False  # set if all marked decisions changed or closed, to refuse the next approval
        self.sent: set[tuple[Key, str]] = set()  # decisions answered here that the ledger still lists as open
        self._shown: float | None = None  # when the current decision's evidence reached the screen
        self._by_hand = False  # whether it was the operator who moved the cursor to `current`
        self._away = False  # whether the inbox has been out of view since the last `update`

    def update(self, waiting: Sequence[Waiting]) -> None:
        versions = {entry.version for entry in waiting}
        self.sent &= versions
        marks = {key: entry for key, entry in self.marks.items() if entry.version in versions}
        self.lost_marks |= bool(self.marks) and not marks
        self.marks = marks
        entries, current = [entry for entry in waiting if entry.version not in self.sent], self.current
        at = next((n for n, entry in enumerate(self.entries) if current and entry.key == current.key), 0)
        same = next((entry for entry in entries if current and entry.key == current.key), None)
        if current and same:
            if same.version != current.version:
                self.changed, self._shown = True, None
            self.current, self.gone = same, False
        elif current and not self._away:
            self.gone = True
            entries.insert(at, current)
        else:
            self.choose(entries[0] if entries else None, by_hand=False)
        self.entries, self._away = entries, False

    def choose(self, entry: Waiting | None, *, by_hand: bool) -> None:
        if entry and self.current and entry.key == self.current.key:
            return
        if self.gone and self.current:
            self.entries = [other for other in self.entries if other.key != self.current.key]
        self.current, self.gone, self.changed, self._shown, self._by_hand = entry, False, False, None, by_hand

    def leave(self) -> None:
        """Records that the inbox is out of view. When it returns, the `SETTLE` delay starts again."""
        self._away, self._shown, self._by_hand = True, None, False

    def await_evidence(self) -> None:
        self._shown, self._by_hand = None, False

    def on_screen(self, entry: Waiting) -> None:
        if self.current and entry.version == self.current.version and self._shown is None:
            self._shown = time.monotonic()

    def answered(self, answered: Sequence[Waiting]) -> None:
        """Removes the rows of these decisions. If the cursor was on one of them, it moves to the next decision."""
        keys = {entry.key for entry in answered}
        self.sent |= {entry.version for entry in answered}
        self.marks = {key: entry for key, entry in self.marks.items() if key not in keys}
        at = next((n for n, entry in enumerate(self.entries) if entry.key in keys), 0)
        self.entries = [entry for entry in self.entries if entry.key not in keys]
        if self.current and self.current.key in keys:
            self.choose(self.entries[min(at, len(self.entries) - 1)] if self.entries else None, by_hand=False)

    def too_soon(self) -> bool:
        """Returns whether it is too soon to answer. If so, restarts the `SETTLE` delay, to ignore a key held down."""
        if self._shown is None:
            return True
        now = time.monotonic()
        if self._by_hand or now - self._shown >= SETTLE:
            return False
        self._shown = now
        return True
