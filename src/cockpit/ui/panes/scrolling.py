"""The base of the log and the diff, which can be too long to lay out whole, and so draw only the rows in view."""

from textual import events

from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line
from cockpit.ui.panes.pane import FAR, Panel

Place = tuple[int, int]  # the number of an item, such as a log's entry, and of a wrapped row in it


class Scrolling(Panel, can_focus=True):
    """Text made of items, each at least one row long. Items are numbered upwards from 0, possibly with gaps."""

    _top: Place = (0, 0)
    _cursor: Place = (0, 0)

    def rows_of(self, item: int) -> list[Line]:
        raise NotImplementedError

    def after(self, item: int) -> int | None:
        raise NotImplementedError

    def before(self, item: int) -> int | None:
        raise NotImplementedError

    def last_item(self) -> int | None:
        """Returns None if there is no text."""
        raise NotImplementedError

    @property
    def text_width(self) -> int:
        return self.room.width - 1  # The cursor's mark takes one column.

    def take(self, start: Place, count: int) -> list[tuple[Place, Line]]:
        taken: list[tuple[Place, Line]] = []
        item: int | None = start[0]
        first = start[1]
        while item is not None and len(taken) < count:
            rows = self.rows_of(item)
            numbers = range(min(first, len(rows) - 1), len(rows))[: count - len(taken)]
            taken += [((item, row), rows[row]) for row in numbers]
            item, first = self.after(item), 0
        return taken

    def step(self, start: Place, rows: int) -> Place:
        """Returns the place `rows` rows below `start`, or above it if negative. It stops at either end of the text."""
        if rows >= 0:
            return self.take(start, rows + 1)[-1][0]
        item, row = start[0], start[1] + rows
        while row < 0 and (earlier := self.before(item)) is not None:
            item, row = earlier, row + len(self.rows_of(earlier))
        return item, max(row, 0)

    def last_row(self, item: int) -> Place:
        return item, len(self.rows_of(item)) - 1

    def window(self) -> list[Line]:
        """Returns the rows in view, after scrolling as little as shows the cursor."""
        height = max(self.room.height, 1)
        self._cursor = min(self._cursor, self.last_row(self._cursor[0]))
        self._top = max(min(self._top, self._cursor), self.step(self._cursor, 1 - height))
        return [
            lines.tinted([("▌", "accent"), *lines.fit(line, self.text_width)], "cursor")
            if place == self._cursor and self.active
            else [(" ", ""), *line]
            for place, line in self.take(self._top, height)
        ]

    def centre_on(self, place: Place) -> None:
        self._cursor, self._top = place, self.step(place, -(self.room.height // 2))

    def move(self, rows: int) -> None:
        if (last := self.last_item()) is None:
            return
        if abs(rows) == FAR:
            self._cursor = (0, 0) if rows < 0 else self.last_row(last)
            return
        self._cursor = self.step(self._cursor, rows)
        if abs(rows) > 1:
            lowest = self.step(self.last_row(last), min(0, 1 - self.room.height))
            self._top = min(self.step(self._top, rows), max(lowest, self._top))

    def under_cursor(self) -> str:
        is_empty = self.last_item() is None
        return " ".join(
            [*map(lines.plain, [] if is_empty else self.rows_of(self._cursor[0])[:3]), self.title]
        )

    def on_click(self, event: events.Click) -> None:
        if self.last_item() is not None and (inside := event.get_content_offset(self)):
            self._cursor = self.step(self._top, inside.y)
            self._move_and_redraw(0)

    def _move_and_redraw(self, rows: int) -> None:
        self.move(rows)
        self.cockpit.redraw()

    def on_mouse_scroll_down(self) -> None:
        self._move_and_redraw(2)

    def on_mouse_scroll_up(self) -> None:
        self._move_and_redraw(-2)
