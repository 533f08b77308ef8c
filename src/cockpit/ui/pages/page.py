"""The base class of pages. A page lays out panes, of which one is active."""

from collections.abc import Sequence
from functools import partialmethod
from typing import cast

from textual import events, getters
from textual.app import ComposeResult
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from cockpit.ui.base_app import BaseApp
from cockpit.ui.drawing.lines import WIDE
from cockpit.ui.panes.pane import Pane

Places = dict[Pane, Region]


def stack(area: Region, *parts: tuple[Pane, int | None]) -> Places:
    """Places panes from top to bottom. A height of None gives a pane the remaining rows, and 0 hides the pane."""
    places, y, rest = {}, area.y, area.height - sum(height or 0 for _, height in parts)
    for pane, wanted in parts:
        height = min(max(rest, 3) if wanted is None else wanted, area.bottom - y)
        if height > 0:
            places[pane] = Region(area.x, y, area.width, height)
            y += height
    return places


def list_and_detail(area: Region, items: int, share: float = 0.4) -> tuple[Region, Region]:
    if area.width >= WIDE:
        return area.split_vertical(int(area.width * share))
    return area.split_horizontal(max(3, min(items + 2, int(area.height * share))))


class _Tiles(Layout):
    name = "tiles"

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        places = cast(Page, parent).tiles(size.region)
        return [WidgetPlacement(region, NULL_OFFSET, NULL_SPACING, pane) for pane, region in places.items()]


class Page(Widget):
    scopes: tuple[str, ...] = ("panes",)
    first_hints: tuple[str, ...] = ()  # the actions whose hints come first in the footer
    needs_news = True  # If set, the page shows nothing until the ledger has been read.
    cockpit = getters.app(BaseApp)

    def __init__(self, tab_stops: Sequence[Pane], others: Sequence[Pane] = ()) -> None:
        super().__init__()
        self.tab_stops, self.panes = list(tab_stops), [*tab_stops, *others]
        self.active, self.zoomed = tab_stops[0], False
        self.active.active = True
        self._tiles, self._places = _Tiles(), Places()

    def place(self, area: Region) -> Places:
        raise NotImplementedError

    def update(self) -> None:
        """Is called when the page comes into view, and after each read of the workspace while it is in view."""

    def leave(self) -> None:
        """Is called when the page goes out of view."""

    def reveal(self, subject: str) -> None:
        """Brings `subject` into view: the task, decision or metric that the operator chose on another page."""

    def reachable(self, pane: Pane) -> bool:
        """Returns whether the tab key currently stops at `pane`."""
        return True

    def other_project(self) -> str | None:
        """Returns the name of the project under the cursor if it is not the open project, and otherwise None."""
        return None

    def step_back(self) -> bool:
        """Clears a search, a filter or the marks on rows. Returns False if there was nothing to clear."""
        return False

    def tab_hint(self, what: str, area: Region) -> str:
        """Returns a hint naming the key that leads to `what`, a pane that narrow screens hide; "" on a wide screen."""
        return f"{self.cockpit.key('next_pane')} goes on to {what}" if area.width < WIDE else ""

    @property
    def layout(self) -> Layout:
        return self._tiles

    def compose(self) -> ComposeResult:
        yield from self.panes

    def tiles(self, area: Region) -> Places:
        self._places = self._wanted(area)
        if self._places and self.active not in self._places:  # A resize can hide the active pane.
            self.activate(self.tab_stops[0])
            self._places = self._wanted(area)
            self.call_after_refresh(self.cockpit.redraw)
        return self._places

    def _wanted(self, area: Region) -> Places:
        if self.needs_news and self.cockpit.news is None:
            return {}
        return {self.active: area} if self.zoomed else self.place(area)

    def redraw(self) -> None:
        if self.outer_size and self._wanted(self.outer_size.region) != self._places:
            self.active.refresh(layout=True)  # Textual arranges the panes anew only if one of them asks.
        for pane in self._wanted(self.outer_size.region):
            pane.redraw()

    def activate(self, pane: Pane) -> None:
        self.active.active, pane.active, self.active = False, True, pane

    def on_click(self, event: events.Click) -> None:
        if isinstance(event.widget, Pane) and event.widget in self.tab_stops:
            self.activate(event.widget)
        self.cockpit.redraw()

    def _cycle(self, by: int) -> None:
        stops = [pane for pane in self.tab_stops if pane is self.active or self.reachable(pane)]
        self.activate(stops[(stops.index(self.active) + by) % len(stops)])

    do_next_pane = partialmethod(_cycle, 1)
    do_previous_pane = partialmethod(_cycle, -1)

    def cannot_next_pane(self) -> str | None:
        return None if len(self.tab_stops) > 1 else "this screen has only one pane"

    cannot_previous_pane = cannot_next_pane

    def cannot_open(self) -> str | None:
        has_detail = self.active is self.tab_stops[0] and len(self.tab_stops) > 1
        return None if has_detail else "there is nothing to open here"

    async def do_open(self) -> None:
        self._cycle(1)

    def do_zoom(self) -> None:
        self.zoomed = not self.zoomed

    def hint_back(self) -> str:
        return "back" if self.zoomed or self.active is not self.tab_stops[0] else ""

    async def do_back(self) -> None:
        if self.step_back():
            return
        if self.zoomed or self.active is not self.tab_stops[0]:
            self.zoomed = False
            self.activate(self.tab_stops[0])
        elif self.cockpit.news:
            await self.cockpit.show("overview")
