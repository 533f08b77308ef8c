"""What every screen has: panes side by side, one of them active."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from cockpit.ui.panes.pane import Pane

if TYPE_CHECKING:
    from cockpit.ui.app import Cockpit

WIDE = 110  # columns from which a list and its detail stand side by side
Places = dict[Pane, Region]


def stack(area: Region, *parts: tuple[Pane, int | None]) -> Places:
    """From top to bottom. A pane with no height given takes what is left; one of height 0 is not shown."""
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
    leading: tuple[str, ...] = ()  # the actions whose hints come first in the footer
    needs_news = True  # it is drawn from the workspace's ledger

    def __init__(self, stops: Sequence[Pane], others: Sequence[Pane] = ()) -> None:
        """`stops` are the panes that tab goes through."""
        super().__init__()
        self.stops, self.panes = list(stops), [*stops, *others]
        self.active, self.zoomed = stops[0], False
        self.active.active = True
        self._tiles, self._places = _Tiles(), Places()

    def place(self, area: Region) -> Places:
        raise NotImplementedError

    def update(self) -> None:
        """It has come into view, or there is news while it is."""

    def leave(self) -> None:
        """It has gone out of view."""

    def reveal(self, subject: str) -> None:
        """Another screen has sent the operator here, to look at this."""

    def reachable(self, pane: Pane) -> bool:
        """Whether tab stops there now."""
        return True

    def elsewhere(self) -> str | None:
        """The project under the cursor, if it is not the one that the screen is in."""
        return None

    def step_back(self) -> bool:
        """Undo a search, a filter or marks. False if there was none."""
        return False

    def onward(self, what: str, area: Region) -> str:
        """For the foot of a pane that shares its place with the next one on a narrow screen."""
        return f"{self.cockpit.key('next_pane')} goes on to {what}" * (area.width < WIDE)

    @property
    def cockpit(self) -> "Cockpit":
        return cast("Cockpit", self.app)

    @property
    def layout(self) -> Layout:
        return self._tiles

    def compose(self) -> ComposeResult:
        yield from self.panes

    def tiles(self, area: Region) -> Places:
        self._places = self._wanted(area)
        if self._places and self.active not in self._places:  # a resize has left no room for it
            self.activate(self.stops[0])
            self._places = self._wanted(area)
            self.call_after_refresh(self.cockpit.redraw)
        return self._places

    def _wanted(self, area: Region) -> Places:
        if self.needs_news and self.cockpit.news is None:
            return {}
        return {self.active: area} if self.zoomed else self.place(area)

    def redraw(self) -> None:
        if self.outer_size and self._wanted(self.outer_size.region) != self._places:
            self.active.refresh(layout=True)  # only a child's request makes Textual arrange them anew
        for pane in self._wanted(self.outer_size.region):
            pane.redraw()

    def activate(self, pane: Pane) -> None:
        self.active.active, pane.active, self.active = False, True, pane

    def on_pane_clicked(self, message: Pane.Clicked) -> None:
        if message.pane in self.stops:
            self.activate(message.pane)
        self.cockpit.redraw()

    def _cycle(self, by: int) -> None:
        stops = [pane for pane in self.stops if pane is self.active or self.reachable(pane)]
        self.activate(stops[(stops.index(self.active) + by) % len(stops)])

    def cannot_next_pane(self) -> str | None:
        return None if len(self.stops) > 1 else "this screen has only one pane"

    cannot_previous_pane = cannot_next_pane

    def do_next_pane(self) -> None:
        self._cycle(1)

    def do_previous_pane(self) -> None:
        self._cycle(-1)

    def cannot_open(self) -> str | None:
        return (
            None if self.active is self.stops[0] and len(self.stops) > 1 else "there is nothing to open here"
        )

    def do_open(self) -> object:
        self._cycle(1)
        return None

    def do_zoom(self) -> None:
        self.zoomed = not self.zoomed

    def hint_back(self) -> str:
        return "back" if self.zoomed or self.active is not self.stops[0] else ""

    async def do_back(self) -> None:
        if self.step_back():
            return
        if self.zoomed or self.active is not self.stops[0]:
            self.zoomed = False
            self.activate(self.stops[0])
        elif self.cockpit.news:
            await self.cockpit.show("overview")
