"""Which decision a key would answer. Its rules keep a keystroke from reaching one that it was not meant for."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cockpit.model.records import Decision
from cockpit.workspace.workspace import Workspace

SETTLE = 0.5  # seconds on screen before a decision that came by itself takes an answer
Key = tuple[Path, str]


class Waiting(NamedTuple):
    """A decision and its workspace, so that one inbox can serve several."""

    ws: Workspace
    decision: Decision
    project: str = ""  # shown before the title

    @property
    def key(self) -> Key:
        return self.ws.root, self.decision.id

    @property
    def name(self) -> str:
        return f"{self.project} {self.decision.id} {self.decision.kind}".lstrip()

    @property
    def seal(self) -> tuple[Key, str]:
        return self.key, self.decision.hash


class Tray:
    def __init__(self) -> None:
        self.entries: list[Waiting] = []
        self.current: Waiting | None = None
        self.gone = (
            False  # the current one was closed by someone else; it keeps its row until the cursor moves
        )
        self.changed = False  # it changed under the cursor, and the operator has not taken that in
        self.marks: dict[Key, Waiting] = {}
        self.lost_marks = False  # a key meant for the batch must not fall to the row under the cursor
        self.sent: set[tuple[Key, str]] = set()  # answered here, though the ledger may not say so yet
        self._shown: float | None = None  # when its evidence reached the screen
        self._sought = False  # the operator moved to it
        self._away = False

    def update(self, waiting: Sequence[Waiting]) -> None:
        seals = {entry.seal for entry in waiting}
        self.sent &= seals
        marks = {key: entry for key, entry in self.marks.items() if entry.seal in seals}
        self.lost_marks |= bool(self.marks) and not marks
        self.marks = marks
        entries, current = [entry for entry in waiting if entry.seal not in self.sent], self.current
        at = next((n for n, entry in enumerate(self.entries) if current and entry.key == current.key), 0)
        same = next((entry for entry in entries if current and entry.key == current.key), None)
        if current and same:
            if same.seal != current.seal:
                self.changed, self._shown = True, None
            self.current, self.gone = same, False
        elif current and not self._away:
            self.gone = True
            entries.insert(at, current)
        else:
            self.choose(entries[0] if entries else None, sought=False)
        self.entries, self._away = entries, False

    def choose(self, entry: Waiting | None, *, sought: bool) -> None:
        if entry and self.current and entry.key == self.current.key:
            return
        if self.gone and self.current:
            self.entries = [other for other in self.entries if other.key != self.current.key]
        self.current, self.gone, self.changed, self._shown, self._sought = entry, False, False, None, sought

    def look_away(self) -> None:
        """The inbox has gone out of view, so whatever is under the cursor next time needs its moment again."""
        self._away, self._shown, self._sought = True, None, False

    def on_screen(self, entry: Waiting) -> None:
        if self.current and entry.seal == self.current.seal and self._shown is None:
            self._shown = time.monotonic()

    def answered(self, answered: Sequence[Waiting]) -> None:
        """Takes their rows away, and goes on to the next."""
        keys = {entry.key for entry in answered}
        self.sent |= {entry.seal for entry in answered}
        self.marks = {key: entry for key, entry in self.marks.items() if key not in keys}
        at = next((n for n, entry in enumerate(self.entries) if entry.key in keys), 0)
        self.entries = [entry for entry in self.entries if entry.key not in keys]
        if self.current and self.current.key in keys:
            self.choose(self.entries[min(at, len(self.entries) - 1)] if self.entries else None, sought=False)

    def too_soon(self) -> bool:
        """Asking starts the wait again, so that a key that is held down answers nothing."""
        if self._shown is None:
            return True
        now = time.monotonic()
        if self._sought or now - self._shown >= SETTLE:
            return False
        self._shown = now
        return True
