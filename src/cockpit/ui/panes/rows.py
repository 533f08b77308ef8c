"""A list with a cursor that stays on its item while the list changes around it."""

from collections.abc import Callable, Hashable, Sequence
from operator import attrgetter
from typing import Generic, TypeVar

from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line
from cockpit.ui.panes.pane import Pane

T = TypeVar("T")


class Rows(Pane, Generic[T]):
    scopes = ("moving",)
    hides_cursor = False  # If set, the cursor shows only while the pane is active.

    def __init__(
        self,
        title: str,
        row: Callable[[T, int], Line],
        *,
        key: Callable[[T], Hashable] = attrgetter("id"),
        empty: Callable[[], str] = lambda: "",
        moved: Callable[[], None] = lambda: None,
        heading: Callable[[int], Line] | None = None,
    ) -> None:
        super().__init__(title)
        self.items: Sequence[T] = []
        self.index = 0
        self._key, self._row, self._empty, self._moved, self._heading = key, row, empty, moved, heading
        self._first = 0

    @property
    def current(self) -> T | None:
        return self.items[self.index] if self.items else None

    def show(self, items: Sequence[T]) -> None:
        current, self.items = self.current, items
        self.index = max(0, min(self.index, len(items) - 1))
        if current is not None:
            self.select(self._key(current))

    def select(self, key: Hashable) -> bool:
        found = next((n for n, item in enumerate(self.items) if self._key(item) == key), None)
        self.index = self.index if found is None else found
        return found is not None

    def move(self, rows: int) -> None:
        self.index = max(0, min(self.index + rows, len(self.items) - 1))
        self._moved()
        self.cockpit.redraw()

    def point(self, x: int, y: int) -> None:
        index = self._first + y - bool(self._heading)
        if self._first <= index < len(self.items) and y < self.room.height:
            self.move(index - self.index)

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.items:
            self.cursor_row = self.extent = None
            return lines.wrapped(lines.paragraphs(self._empty(), "muted"), width)
        heading = [lines.tinted(self._heading(width), "muted")] if self._heading else []
        height, total = max(1, height - len(heading)), len(self.items)
        self._first = max(0, min(self._first, self.index, total - height), self.index - height + 1)
        shows_cursor = self.active or not self.hides_cursor
        self.cursor_row = self.index - self._first + len(heading) if shows_cursor else None
        self.extent = self._first / total, min(1, (self._first + height) / total)
        return heading + [self._row(item, width) for item in self.items[self._first : self._first + height]]
