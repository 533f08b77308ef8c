"""A document to scroll through: evidence, an audit trail, the digest, the help."""

from collections.abc import Sequence
from functools import lru_cache

from textual.app import ComposeResult
from textual.containers import VerticalScroll

from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line, Paragraph
from cockpit.ui.panes.pane import FAR, Pane, Panel


class _Body(Panel):
    def on_resize(self) -> None:
        # The reader's foot names what is out of view, which is known only once the text has been laid out.
        if isinstance(self.parent, Pane):
            self.parent.redraw()


class Reader(VerticalScroll, Pane, inherit_bindings=False):
    scopes = ("moving", "evidence")

    def __init__(self, title: str, *, id: str | None = None) -> None:
        super().__init__(id=id, classes="pane")
        self.title = title
        self.paragraphs: Sequence[Paragraph] = ()
        self._headings: dict[int, str] = {}  # each heading's text, by the number of its row
        self._laid_out = lru_cache(1)(self._lay_out)
        self._body = _Body(draw=self._laid_out)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, paragraphs: Sequence[Paragraph], *, keep_place: bool = False) -> None:
        if paragraphs != self.paragraphs:
            self.paragraphs = paragraphs
            self._laid_out.cache_clear()
            self._body.refresh(layout=True)
            self.redraw()
        if not keep_place:
            self.scroll_y = self.scroll_target_y = 0

    def _lay_out(self, width: int) -> list[Line]:
        rows: list[Line] = []
        self._headings = {}
        for line, indent, is_heading in self.paragraphs:
            if is_heading:
                self._headings[len(rows)] = line[0][0].rstrip(": ")
            rows += lines.wrap(line, width, indent)
        return rows

    def move(self, rows: int) -> None:
        self.scroll_to(y=self.scroll_y + rows, animate=False, immediate=True)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self.redraw()

    def redraw(self) -> None:
        width, end = self._body.room.width, self.scroll_y + self.room.height
        rows = self._laid_out(width) if width else []
        later = [title for row, title in self._headings.items() if row >= end][:8]
        self.foot = f"↓ {' · '.join(later) or 'more'}" if end < len(rows) else ""
        super().redraw()

    def under_cursor(self) -> str:
        in_view = self._body.shown[int(self.scroll_y) :][: self.room.height]
        return " ".join([self.title, *map(lines.plain, in_view)])

    def cannot_next_part(self) -> str | None:
        return None if any(one.heading for one in self.paragraphs) else "this text has only one part"

    cannot_previous_part = cannot_next_part

    def action_next_part(self) -> None:
        top = int(self.scroll_y)
        self.move(min((row - top for row in self._headings if row > top), default=FAR))

    def action_previous_part(self) -> None:
        top = int(self.scroll_y)
        self.move(max((row - top for row in self._headings if row < top), default=-FAR))
