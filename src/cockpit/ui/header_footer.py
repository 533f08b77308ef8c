"""The header, and the footer with its hints and messages."""

from collections.abc import Callable, Sequence

from textual.timer import Timer

from cockpit.model.text import one_line
from cockpit.ui.actions import TABS
from cockpit.ui.drawing import formats, lines
from cockpit.ui.drawing.lines import Line, Span
from cockpit.ui.panes.pane import Pane

READING_SPEED = 15  # characters that a person reads in a second; it sets how long a message stays on screen
# The header uses the first layout that fits. A layout holds the gap between tabs, how many tabs show their name, the
# highest rank of `_status_items` to show, and whether to cut each status item's text at its first colon.
_GAPS_AND_RANKS = ((2, 4), (1, 4), (2, 3), (1, 3))
_LAYOUTS = [(gap, len(TABS), rank, brief) for brief in (False, True) for gap, rank in _GAPS_AND_RANKS]
_LAYOUTS += [(1, names, 2, True) for names in range(len(TABS), -1, -1)]
# These actions work on every page, but the footer names them only on some.
_HINTED_ON = {"autonomy": ["overview"], "digest": ["overview", "projects"], "import_checklist": ["tasks"]}


class Header(Pane):
    framed = False
    _edges: list[int] = []  # the column at which each tab ends

    def draw(self, width: int, height: int) -> list[Line]:
        app = self.cockpit
        if app.news is None:
            left = [(" cockpit ", "accent bold"), (app.ws.root.name, "")]
            return [lines.fit(lines.tinted(left, "surface"), width, "surface")]
        facts = self._status_items()
        for gap, names, rank, brief in _LAYOUTS:
            tabs = self._tabs(gap, names)
            kept = [fact for fact_rank, fact in facts if fact_rank <= rank]
            shown = [[(text.partition(":")[0] if brief else text, role)] for text, role in kept]
            right = [*lines.joined(shown), (" ", "")]
            if lines.width_of(tabs) + lines.width_of(right) < width:
                break
        line = lines.spread(tabs, right, width)
        return [[(text, roles if "reverse" in roles else f"{roles} surface") for text, roles in line]]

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
            state = (f"● {len(summary.running)} firing", "good")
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

    def point(self, x: int, y: int) -> None:
        if name := next((name for name, edge in zip(TABS, self._edges, strict=False) if x < edge), None):
            self.cockpit.call_later(self.cockpit.show, name)


class Footer(Pane):
    """Shows key hints and messages. A message covers the page's last rows, so that the layout never shifts."""

    framed = False

    def __init__(self, first_hints: Callable[[], Sequence[str]]) -> None:
        super().__init__()
        self._first_hints = first_hints
        self.message, self._role = "", ""
        self._timer: Timer | None = None

    def say(self, text: str, role: str = "") -> None:
        if self._timer:
            self._timer.stop()
        self.message, self._role, self._timer = text[:2000], role, None
        # A failure ("bad") stays until the next action, and a progress message ("muted") until it is replaced.
        if text and role not in ("bad", "muted"):
            self._timer = self.set_timer(4 + len(text) / READING_SPEED, lambda: self.say(""))
        self.styles.height = 1 + len(self._message(self.app.size.width))
        self.redraw()

    def _message(self, width: int) -> list[Line]:
        if not self.message:
            return []
        mark = {"good": "✓", "bad": "✗", "muted": "…"}.get(self._role, "!")
        rows = lines.wrap([(f" {mark} ", f"{self._role} bold"), (self.message, "")], width, 3)
        return [lines.tinted(lines.fit(row, width), "cursor") for row in rows[:6]]

    def draw(self, width: int, height: int) -> list[Line]:
        app = self.cockpit
        hints = {
            bound.action.name: lines.hints((app.key(bound.action.name), bound.hint))
            for bound in app.actions_here()
            if bound.hint and not bound.why_not()
            if app.page_name in _HINTED_ON.get(bound.action.name, [app.page_name])
        }
        right = [*hints.pop("help", []), ("  ", ""), *hints.pop("quit", []), (" ", "")]
        # The hint to start the loops or add a task comes early on every page. The hints about panes come last.
        first = ["back", "start" if app.news and app.summary.open_tasks else "add_task", *self._first_hints()]
        order = sorted(hints, key=lambda name: ([*first, name].index(name), name in ("next_pane", "zoom")))
        rows = lines.flowed([hints[name] for name in order], width - lines.width_of(right) - 3)
        left = rows[0] if rows else []
        row = lines.tinted(lines.spread([(" ", ""), *left], right, width), "surface")
        return [*self._message(width)[: height - 1], row]
