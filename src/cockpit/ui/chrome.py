"""The header, and the footer with its hints and messages."""

from textual.timer import Timer

from cockpit.model.text import one_line
from cockpit.ui import figures, lines
from cockpit.ui.lines import Line, Span
from cockpit.ui.pages import TABS
from cockpit.ui.panes.pane import FAR, Pane

READING_SPEED = 15  # characters a second, for how long a message stays
# As the room runs out, the least important facts go first, then the other screens' names, from the last.
# Each is: the gap between tabs, how many have a name, the last rank of fact, and whether facts are brief.
_SQUEEZES = [
    *(
        (gap, len(TABS), rank, brief)
        for brief in (False, True)
        for gap, rank in ((2, 4), (1, 4), (2, 3), (1, 3))
    ),
    *((1, names, 2, True) for names in range(len(TABS), -1, -1)),
]


class Header(Pane):
    framed = False

    def __init__(self) -> None:
        super().__init__()
        self._edges: list[int] = []

    def draw(self, width: int, height: int) -> list[Line]:
        app = self.cockpit
        if app.news is None:
            left = [(" cockpit ", "accent bold"), (app.ws.root.name, "")]
            return [lines.fit(lines.tinted(left, "surface"), width, "surface")]
        facts = self._facts()
        for gap, names, rank, brief in _SQUEEZES:
            tabs = self._tabs(gap, names)
            shown = [
                (text.partition(":")[0] if brief else text, role) for n, (text, role) in facts if n <= rank
            ]
            right = [*lines.flowed([[span] for span in shown], FAR)[0], (" ", "")]
            if lines.width_of(tabs) + lines.width_of(right) < width:
                break
        line = lines.spread(tabs, right, width)
        return [[(text, roles if "reverse" in roles else f"{roles} surface") for text, roles in line]]

    def _tabs(self, gap: int, names: int) -> Line:
        app, tabs, self._edges = self.cockpit, [(" ", "")], []
        for number, name in enumerate(TABS):
            here, waiting = name == app.page_name, len(app.glance.inbox) if name == "inbox" else 0
            word = f" {name.title()}" * (number < names or here)
            tab = [
                (app.key(f"show_{name}"), "muted"),
                (word, ""),
                (f" ({waiting})" * bool(waiting), "warn bold"),
            ]
            if here:  # it takes the spaces on both sides, so that no tab moves
                tabs[-1:] = [(f" {lines.plain(tab)} ", "accent bold reverse"), *[(" ", "")] * (gap - 1)]
            else:
                tabs += [*tab, *[(" ", "")] * gap]
            self._edges.append(lines.width_of(tabs))
        return tabs

    def _facts(self) -> list[tuple[int, Span]]:
        """Each with its rank."""
        app = self.cockpit
        glance, status, today = app.glance, app.glance.status, app.glance.today
        if glance.running:
            state = (f"● {len(glance.running)} firing", "good")
        elif status.paused:
            state = ("‖ paused", "warn")
        else:
            state = ("● watching", "good") if status.supervisor else ("○ loops off", "warn")
        place = one_line(f"{app.ws.root.name} on {status.trunk}", 32)
        facts = [
            (2, (glance.banner, "info")),
            (1, ("" if status.box else "box off", "bad bold")),
            (1 if app.travelled else 4, (place, "bold" if app.travelled else "muted")),
            (3, (f"{figures.spent(today)} today" + ": API-equivalent" * today.api_equivalent, "")),
            (0, state),
        ]
        return [(rank, span) for rank, span in facts if span[0]]

    def point(self, x: int, y: int) -> None:
        if name := next((name for name, edge in zip(TABS, self._edges, strict=False) if x < edge), None):
            self.cockpit.call_later(self.cockpit.show, name)


class Footer(Pane):
    """A message lies over the page's last rows, so that nothing moves when it comes or goes."""

    framed = False

    def __init__(self) -> None:
        super().__init__()
        self.message, self._role = "", ""
        self._timer: Timer | None = None

    def say(self, text: str, role: str = "") -> None:
        if self._timer:
            self._timer.stop()
        self.message, self._role, self._timer = text[:2000], role, None
        # A failure stays until the next key, and a wait until it ends.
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
            offer.action.name: [(app.key(offer.action.name), "accent bold"), (f" {offer.hint}", "muted")]
            for offer in app.offers()
            if offer.hint and not offer.why_not()
        }
        right = [*hints.pop("help", []), ("  ", ""), *hints.pop("quit", []), (" ", "")]
        # What gets the work going comes first, wherever the operator is.
        first = ["back", "start" if app.news and app.glance.open_tasks else "add_task", *app.page.leading]
        order = sorted(hints, key=lambda name: ([*first, name].index(name), name in ("next_pane", "zoom")))
        left = next(
            iter(lines.flowed([hints[name] for name in order], width - lines.width_of(right) - 3)), []
        )
        row = lines.tinted(lines.spread([(" ", ""), *left], right, width), "surface")
        return [*self._message(width)[: height - 1], row]
