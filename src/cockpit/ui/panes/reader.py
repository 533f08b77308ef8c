"""Panes that scroll through long text, and wrap only the paragraphs or log entries that they show or scroll past."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line, Paragraph
from cockpit.ui.panes.pane import FAR, Pane

Place = tuple[int, int]  # the number of an item (a paragraph or a log entry), and of a wrapped row in it


class Scrolling(Pane):
    """Text made of items, each at least one row long. Items are numbered upwards from 0, possibly with gaps."""

    _place: Place = (0, 0)  # the position of the top row on screen

    def rows_of(self, item: int) -> list[Line]:
        raise NotImplementedError

    def after(self, item: int) -> int | None:
        raise NotImplementedError

    def before(self, item: int) -> int | None:
        return item - 1 if item else None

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


class Reader(Scrolling):
    """A document to scroll through: evidence, a task, an audit trail, the help."""

    scopes = ("moving", "evidence")
    paragraphs: Sequence[Paragraph] = ()
    _headings: Sequence[int] = ()

    def show(self, paragraphs: list[Paragraph], *, keep_place: bool = False) -> None:
        self.paragraphs = paragraphs
        self._headings = [n for n, paragraph in enumerate(paragraphs) if paragraph.heading]
        self._place = self._place if keep_place and self._place[0] < len(paragraphs) else (0, 0)

    def rows_of(self, item: int) -> list[Line]:
        (line, indent, fill, heading), width = self.paragraphs[item], self.room.width
        rows = lines.wrap(line, width, indent)
        if heading and (rest := width - lines.width_of(rows[-1]) - 1) > 0:
            rows[-1] = [*rows[-1], (" " + "─" * rest, "border")]
        return [lines.tinted(lines.fit(row, width), fill) for row in rows] if fill else rows

    def after(self, item: int) -> int | None:
        return item + 1 if item + 1 < len(self.paragraphs) else None

    def _go(self, place: Place) -> None:
        end = self.last_row(len(self.paragraphs) - 1)
        self._place = min(place, self.step(end, min(0, 1 - self.room.height)))

    def move(self, rows: int) -> None:
        if self.paragraphs:
            self._go((max(rows, 0), 0) if abs(rows) == FAR else self.step(self._place, rows))

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.paragraphs:
            self.extent, self.foot = None, ""
            return []
        self._go(self._place)
        shown, total = self.take(self._place, height + 1), len(self.paragraphs)
        self.extent = self._place[0] / total, shown[height][0][0] / total if len(shown) > height else 1
        self.foot = self._below(shown[height][0][0]) if len(shown) > height else ""
        return [line for _, line in shown]

    def _below(self, item: int) -> str:
        """Returns the bottom border's text, which lists the headings from paragraph number `item` on."""
        later = self._headings[bisect_left(self._headings, item) :][:8]
        return "↓ " + (" · ".join(self.paragraphs[n].line[0][0] for n in later) or "more")

    def cannot_next_part(self) -> str | None:
        return None if self._headings else "this text has only one part"

    cannot_previous_part = cannot_next_part

    def do_next_part(self) -> None:
        later = self._headings[bisect_right(self._headings, self._place[0]) :]
        self._go((later[0] if later else FAR, 0))

    def do_previous_part(self) -> None:
        earlier = self._headings[: bisect_left(self._headings, self._place[0])]
        self._go((earlier[-1] if earlier else 0, 0))
