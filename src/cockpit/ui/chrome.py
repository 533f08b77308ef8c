"""The header, and the footer with its hints and messages."""

from textual.timer import Timer

from cockpit.model.text import dollars
from cockpit.ui import lines
from cockpit.ui.lines import Line
from cockpit.ui.pages import TABS
from cockpit.ui.panes.pane import Pane

READING_SPEED = 15  # characters a second, for how long a message stays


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
        tabs, self._edges = [], []
        for name in TABS:
            tabs += self._tab(name, roomy=width >= 110)
            self._edges.append(lines.width_of(tabs))
        # The least important facts give way first.
        facts, room = self._facts(), width - self._edges[-1] - 1
        while len(facts) > 1 and lines.width_of(right := self._joined(facts)) > room:
            rank, line = least = max(facts, key=lambda fact: fact[0])
            at = facts.index(least)
            brief = lines.plain(line).partition(":")[0]
            facts[at : at + 1] = [(rank, [(brief, line[0][1])])] if brief != lines.plain(line) else []
        right = self._joined(facts)
        line = lines.spread(tabs, right, width)
        return [[(text, roles if "reverse" in roles else f"{roles} surface") for text, roles in line]]

    def _tab(self, name: str, roomy: bool) -> Line:
        app = self.cockpit
        waiting = len(app.glance.inbox) if name == "inbox" else 0
        key, word = app.key(f"show_{name}") + " " * roomy, name.title()
        count = f" ({waiting})" if waiting else ""
        if name == app.page_name:
            return [(f" {key}{' ' * (not roomy)}{word}{count} ", "accent bold reverse")]
        return [(f" {key}{' ' * (not roomy)}", "muted"), (word, ""), (count, "warn bold"), (" " * roomy, "")]

    def _facts(self) -> list[tuple[int, Line]]:
        """Each with its rank."""
        app = self.cockpit
        glance, status = app.glance, app.glance.status
        if glance.running:
            state = (f"● {len(glance.running)} firing", "good")
        elif status.paused:
            state = ("‖ paused", "warn")
        else:
            state = ("● watching", "good") if status.supervisor else ("○ loops off", "warn")
        facts = [
            (2, (glance.banner, "info")),
            (1, ("" if status.box else "box off", "bad bold")),
            (4, (f"{app.ws.root.name} on {status.trunk}", "muted")),
            (3, (f"{dollars(glance.today.cost, glance.today.estimated)} today", "")),
            (0, state),
        ]
        return [(rank, [span]) for rank, span in facts if span[0]]

    def _joined(self, facts: list[tuple[int, Line]]) -> Line:
        return [*lines.flowed([line for _, line in facts], 10_000)[0], (" ", "")]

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
        if text and role not in (
            "bad",
            "muted",
        ):  # a failure stays until the next key, and a wait until it ends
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
        first = ["start"] if app.news and app.glance.open_tasks else ["add_task"]
        order = sorted(hints, key=lambda name: (name not in first, name in ("next_pane", "zoom")))
        left = next(
            iter(lines.flowed([hints[name] for name in order], width - lines.width_of(right) - 3)), []
        )
        row = lines.tinted(lines.spread([(" ", ""), *left], right, width), "surface")
        return [*self._message(width)[: height - 1], row]
