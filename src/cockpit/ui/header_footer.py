"""The header with its tabs and status, and the footer with its hints."""

from collections.abc import Callable, Sequence

from textual import events, getters
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Footer
from textual.widgets._footer import FooterKey  # Textual exports the footer, but not its parts.

from cockpit.model.text import one_line
from cockpit.ui.actions import TABS
from cockpit.ui.base_app import BaseApp
from cockpit.ui.drawing import formats, lines
from cockpit.ui.drawing.lines import Line, Span
from cockpit.ui.panes.pane import Panel

# The header uses the first layout that fits. A layout holds the gap between tabs, how many tabs show their name, the
# highest rank of `_status_items` to show, and whether to cut each status item's text at its first colon.
_GAPS_AND_RANKS = ((2, 4), (1, 4), (2, 3), (1, 3))
_LAYOUTS = [(gap, len(TABS), rank, brief) for brief in (False, True) for gap, rank in _GAPS_AND_RANKS]
_LAYOUTS += [(1, names, 2, True) for names in range(len(TABS), -1, -1)]
# These actions work on every page, but the footer names them only on some.
_HINTED_ON = {
    "spend": ["overview"],
    "autonomy": ["overview"],
    "digest": ["overview", "projects"],
    "import_checklist": ["tasks"],
}


class Header(Panel):
    ALLOW_SELECT = False
    _edges: list[int] = []  # the column at which each tab ends

    def draw(self, width: int) -> list[Line]:
        app = self.cockpit
        if app.news is None:
            return [[(" cockpit ", "accent bold"), (app.ws.root.name, "")]]
        facts = self._status_items()
        for gap, names, rank, brief in _LAYOUTS:
            tabs = self._tabs(gap, names)
            kept = [fact for fact_rank, fact in facts if fact_rank <= rank]
            shown = [[(text.partition(":")[0] if brief else text, role)] for text, role in kept]
            right = [*lines.joined(shown), (" ", "")]
            if lines.width_of(tabs) + lines.width_of(right) < width:
                break
        return [lines.spread(tabs, right, width)]

    def _tabs(self, gap: int, names: int) -> Line:
        app, tabs, self._edges = self.cockpit, [(" ", "")], []
        for number, name in enumerate(TABS):
            here = name == app.page_name
            tab = [(app.key(f"show_{name}"), "muted")]
            if number < names or here:
                tab.append((f" {name.title()}", ""))
            if name == "inbox" and app.summary.inbox:
                tab.append((f" ({len(app.summary.inbox)})", "warn bold"))
            if here:  # The highlight's padding replaces a space on each side, so that no tab shifts.
                tabs[-1:] = [(f" {lines.plain(tab)} ", "accent bold reverse"), *[(" ", "")] * (gap - 1)]
            else:
                tabs += [*tab, *[(" ", "")] * gap]
            self._edges.append(lines.width_of(tabs))
        return tabs

    def _status_items(self) -> list[tuple[int, Span]]:
        """Returns the header's status items, each with a rank. A narrow header leaves out the highest ranks."""
        app = self.cockpit
        summary, status, today = app.summary, app.summary.status, app.summary.today
        if summary.running:
            state = (f"● {len(summary.running)} at work", "good")
        elif status.paused:
            state = ("‖ paused", "warn")
        else:
            state = ("● watching", "good") if status.supervisor else ("○ loops off", "warn")
        place = one_line(f"{app.ws.root.name} on {status.trunk}", 32)
        remark = ": API-equivalent" if today.api_equivalent else ""
        facts = [
            (2, (summary.banner, "info")),
            (1, ("" if status.box else "box off", "bad bold")),
            (1 if app.switched_project else 4, (place, "bold" if app.switched_project else "muted")),
            (3, (f"{formats.spent(today)} today{remark}", "")),
            (0, state),
        ]
        return [(rank, span) for rank, span in facts if span[0]]

    def on_click(self, event: events.Click) -> None:
        if name := next(
            (name for name, edge in zip(TABS, self._edges, strict=False) if event.x < edge), None
        ):
            self.cockpit.call_later(self.cockpit.show, name)


class Hints(Footer):
    """Names the keys that can act now, the most useful first, and only as many as fit."""

    cockpit = getters.app(BaseApp)

    def __init__(self, first_hints: Callable[[], Sequence[str]]) -> None:
        super().__init__(compact=True)
        self._first_hints = first_hints
        self._hints: dict[str, str] = {}
        self.is_due = False  # The first frame does not wait for the hints.

    def compose(self) -> ComposeResult:
        for name, hint in self._hints.items():
            yield FooterKey(name, self.cockpit.key(name), hint, name, classes="-compact")

    def on_click(self, event: events.Click) -> None:
        if isinstance(event.widget, FooterKey):
            self.cockpit.call_later(self.cockpit.perform, event.widget.action)

    def bindings_changed(self, screen: Screen[object]) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        if self.is_due and list((hints := self._fitting()).items()) != list(self._hints.items()):
            self._hints = hints
            self.refresh(recompose=True)

    def _fitting(self) -> dict[str, str]:
        app, taken, hints = self.cockpit, set[str](), {}
        for bound in app.actions_here():
            name = bound.action.name
            is_here = app.page_name in _HINTED_ON.get(name, [app.page_name])
            if is_here and app.key(name) not in taken and bound.hint and not bound.why_not():
                hints[name] = bound.hint
            taken.update(app.keymap.keys[name])
        # The hint to start the loops or add a task comes early on every page. The hints about panes come last.
        first = ["help", "quit", "copy", "back", *self._first_hints()]
        first.append("start" if app.news and app.summary.open_tasks else "add_task")
        order = sorted(hints, key=lambda name: ([*first, name].index(name), name in ("next_pane", "zoom")))
        room = self.outer_size.width
        fitting = [name for name in order if (room := room - len(f"{app.key(name)} {hints[name]}  ")) >= 0]
        return {name: hints[name] for name in sorted(fitting, key=lambda name: name in ("help", "quit"))}
