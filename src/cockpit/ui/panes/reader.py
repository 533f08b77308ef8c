"""A document to scroll through: evidence, a task, an audit trail, the help."""

from bisect import bisect_left, bisect_right

from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line, Paragraph
from cockpit.ui.panes import scrolling
from cockpit.ui.panes.pane import FAR, Pane


class Reader(Pane):
    scopes = ("moving", "evidence")

    def __init__(self, title: str = "") -> None:
        super().__init__(title)
        self.paragraphs: list[Paragraph] = []
        self._headings: list[int] = []
        self._place: scrolling.Place = (0, 0)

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

    def before(self, item: int) -> int | None:
        return item - 1 if item else None

    def _go(self, place: scrolling.Place) -> None:
        end = scrolling.last_row(self, len(self.paragraphs) - 1)
        self._place = min(place, scrolling.step(self, end, min(0, 1 - self.room.height)))

    def move(self, rows: int) -> None:
        if self.paragraphs:
            self._go((max(rows, 0), 0) if abs(rows) == FAR else scrolling.step(self, self._place, rows))

    def draw(self, width: int, height: int) -> list[Line]:
        if not self.paragraphs:
            self.extent, self.foot = None, ""
            return []
        self._go(self._place)
        shown, total = scrolling.take(self, self._place, height + 1), len(self.paragraphs)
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
