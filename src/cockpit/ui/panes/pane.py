"""A framed rectangle of lines, which repaints only the rows that have changed."""

from collections.abc import Callable
from functools import partialmethod

from textual import events, getters
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from cockpit.model.text import one_line
from cockpit.ui.base_app import BaseApp
from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line

FRAME = Size(4, 2)  # the columns and rows that a pane's border and padding take up
FAR = 10**9  # A move by this many rows goes to the very top or bottom.


class Pane(Widget):
    ALLOW_SELECT = False
    cockpit = getters.app(BaseApp)
    framed = True
    scopes: tuple[str, ...] = ()

    def __init__(self, title: str = "", draw: Callable[[int, int], list[Line]] | None = None) -> None:
        super().__init__()
        self.title = title
        self.note: Line = []  # text shown at the right of the top border
        self.foot = ""  # text shown in the bottom border, usually to say what is out of view
        self.active = False
        self.cursor_row: int | None = None
        self.extent: tuple[float, float] | None = None  # the scrollbar's start and end, from 0 to 1
        self._draw = draw
        self._rows: list[Line] = []
        self._drawn = Size(0, 0)

    @property
    def room(self) -> Size:
        return self.outer_size - FRAME if self.framed else self.outer_size

    def draw(self, width: int, height: int) -> list[Line]:
        return self._draw(width, height) if self._draw else []

    def move(self, rows: int) -> None:
        """Moves the cursor down by `rows`, or up if negative. A pane that has no cursor scrolls instead."""

    def point(self, x: int, y: int) -> None:
        """Handles a click at column `x` and row `y`, both counted from inside the border and padding."""

    def redraw(self) -> None:
        if self._drawn != self.outer_size or not self._rows:
            self.refresh()
            return
        before, self._rows = self._rows, self._compose_rows()
        changed = [y for y, row in enumerate(self._rows) if row != before[y]]
        if changed:
            self.refresh(*(Region(0, y, self._drawn.width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        if self._drawn != self.outer_size:
            self._drawn = self.outer_size
            self._rows = self._compose_rows()
        return lines.strip(self._rows[y] if y < len(self._rows) else [], self.cockpit.scheme.style)

    def _compose_rows(self) -> list[Line]:
        width, height = self.room
        body = self.draw(width, height)[:height] if width and height else []
        body += [[]] * (height - len(body))
        if not self.framed:
            return [lines.fit(line, width) for line in body]
        # The active pane has a thicker border, so that it also stands out in terminals without colour.
        edge, role = ("┏┓┗┛━┃", "accent") if self.active else ("╭╮╰╯─│", "border")
        thumb = self._thumb(height)
        rows = [self._top(edge, role, width)]
        for y, line in enumerate(body):
            inner = [(" ", ""), *lines.fit(line, width), (" ", "")]
            if y == self.cursor_row:
                inner[0] = ("▌", "accent") if self.active else ("›", "muted")
                inner = lines.tinted(inner, "cursor" if self.active else "surface")
            side = ("▐", "accent" if self.active else "muted") if y in thumb else (edge[5], role)
            rows.append([(edge[5], role), *inner, side])
        return [*rows, self._bottom(edge, role, width)]

    def _top(self, edge: str, role: str, width: int) -> Line:
        title: Line = [(f" {self.title} ", "accent bold" if self.active else "bold")]
        note: Line = [(" ", ""), *self.note, (" ", "")] if self.note else []
        note = lines.fit(note, min(lines.width_of(note), max(width // 2, width - lines.width_of(title))))
        title = lines.fit(title, min(lines.width_of(title), width - lines.width_of(note)))
        rule = edge[4] * (width - lines.width_of(title) - lines.width_of(note))
        return [(edge[0] + edge[4], role), *title, (rule, role), *note, (edge[4] + edge[1], role)]

    def _bottom(self, edge: str, role: str, width: int) -> Line:
        foot: Line = [(f" {one_line(self.foot, max(width - 2, 1))} ", "muted")] if self.foot else []
        foot = lines.fit(foot, min(lines.width_of(foot), width))
        rule = edge[4] * (width - lines.width_of(foot))
        return [(edge[2] + edge[4], role), *foot, (rule + edge[4] + edge[3], role)]

    def _thumb(self, height: int) -> range:
        if self.extent is None or self.extent == (0, 1):
            return range(0)
        start = min(int(self.extent[0] * height), height - 1)
        return range(start, max(start + 1, round(self.extent[1] * height)))

    def _move_by(self, rows: int = 0, pages: int = 0) -> None:
        self.move(rows + pages * max(1, self.room.height - 1))

    do_down = partialmethod(_move_by, rows=1)
    do_up = partialmethod(_move_by, rows=-1)
    do_page_down = partialmethod(_move_by, pages=1)
    do_page_up = partialmethod(_move_by, pages=-1)
    do_top = partialmethod(_move_by, rows=-FAR)
    do_bottom = partialmethod(_move_by, rows=FAR)

    def on_click(self, event: events.Click) -> None:
        left, top = (2, 1) if self.framed else (0, 0)
        self.point(event.x - left, event.y - top)

    def on_mouse_scroll_down(self) -> None:
        self.move(2)
        self.redraw()

    def on_mouse_scroll_up(self) -> None:
        self.move(-2)
        self.redraw()
