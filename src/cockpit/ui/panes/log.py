"""A fire's log, read from its file as it comes into view."""

import time
from functools import lru_cache
from typing import TYPE_CHECKING

from textual.timer import Timer

from cockpit.model.records import Fire
from cockpit.operator.views import logs
from cockpit.operator.views.logfile import LogFile
from cockpit.ui import figures, lines
from cockpit.ui.lines import Line
from cockpit.ui.panes import flow
from cockpit.ui.panes.pane import FAR, Pane

if TYPE_CHECKING:
    from cockpit.workspace.workspace import Workspace

POLL = 0.1
FLOOD = 20_000  # bytes between two looks; nobody reads at that speed, so it is painted less often
CALM = 0.5  # seconds between paints of a flood
ROLES = {"turn": "bold", "call": "accent", "error": "bad", "alert": "warn bold", "note": "", "output": ""}


class LogPane(Pane):
    scopes = ("log", "moving")

    def __init__(self) -> None:
        super().__init__("Log")
        self.fire: Fire | None = None
        self.file: LogFile | None = None
        self.empty = ""
        self.following, self.raw, self.wrapping, self.unfolded = True, False, True, False
        self.needle = ""
        self._toggled: set[int] = set()
        self._place: flow.Place = (0, 0)
        self._cursor: flow.Place = (0, 0)
        self._left_at = 0  # the end of the log when following stopped
        self._search: object = None  # the one under way
        self._timer: Timer | None = None
        self._rest_until = 0.0
        self._entry = lru_cache(128)(self._read_entry)
        self._wrapped = lru_cache(128)(self._lay_out)

    def show(self, fire: Fire | None, live: bool, empty: str = "") -> None:
        if (fire and fire.id) != (self.fire and self.fire.id):
            self.file = LogFile(self.cockpit.ws.log_path(fire.id)) if fire else None
            self.following, self._search, self._rest_until = True, None, 0
            self._toggled.clear()
            self._forget()
        self.fire, self.empty = fire, empty
        self.title = f"Log of {figures.fire_name(fire)}" if fire else "Log"
        if live and not self._timer:
            self._timer = self.set_interval(POLL, self._poll)
        elif not live:
            self.rest()
        self._look()

    def rest(self) -> None:
        if self._timer:
            self._timer.stop()
        self._timer, self._rest_until = None, 0

    def _poll(self) -> None:
        if time.monotonic() >= self._rest_until and self._look():
            self.redraw()

    def _look(self) -> bool:
        if not self.file:
            return False
        grown = self.file.grow()
        if grown < 0:
            self.following = True
            self._forget()
        if grown > FLOOD and self._timer and grown < self.file.end:
            self._rest_until = time.monotonic() + CALM
        return bool(grown)

    def _forget(self) -> None:
        self._entry.cache_clear()
        self._wrapped.cache_clear()

    def _read_entry(self, item: int, raw: bool) -> logs.Entry:
        assert self.file
        return logs.excerpt(*self.file.line(item), raw=raw)

    def _is_open(self, item: int) -> bool:
        return (self.unfolded or self._entry(item, self.raw).open) != (item in self._toggled)

    def _lay_out(
        self, item: int, raw: bool, is_open: bool, width: int, wrap: bool, needle: str
    ) -> list[Line]:
        entry = self._entry(item, raw)
        role = ROLES.get(entry.style, "muted")
        head: Line = [(entry.line, role)]
        if entry.style in ("note", "call"):
            gap = entry.line.find(" ", 4) + 1 or len(entry.line)
            head = [(entry.line[:gap], "info" if entry.style == "note" else role), (entry.line[gap:], "")]
        if entry.more and not is_open:
            head.append((f" +{len(entry.more)}", "info"))
        rest = [[(f"      {line}", role.removesuffix("bold"))] for line in entry.more] if is_open else []
        shown = [lines.marked(line, needle) for line in (head, *rest)]
        if not wrap:
            return shown
        rows = lines.wrapped(shown, width, 0 if raw else 6 if entry.style in ("result", "error") else 4)
        return rows if is_open or len(rows) <= 3 else [*rows[:2], [("      … unfold for the rest", "info")]]

    def rows_of(self, item: int) -> list[Line]:
        return self._wrapped(item, self.raw, self._is_open(item), self.room.width, self.wrapping, self.needle)

    def after(self, item: int) -> int | None:
        return later if self.file and (later := self.file.after(item)) < self.file.end else None

    def before(self, item: int) -> int | None:
        return self.file.start_of(item - 1) if self.file and item else None

    def _end(self) -> flow.Place:
        assert self.file
        return flow.last_row(self, self.file.start_of(self.file.end - 1))

    def draw(self, width: int, height: int) -> list[Line]:
        if time.monotonic() < self._rest_until:  # in a flood, a paint for a key stands in for the next one
            self._rest_until = time.monotonic() + CALM
            self._look()
        self.note = self._note()
        if not self.file or not self.file.end:
            self.cursor_row = self.extent = None
            words = "\n".join(self.fire.trail) or "Nothing is logged yet." if self.fire else self.empty
            return lines.wrapped(lines.paragraphs(words, "muted"), width)
        if self.following:
            self._place = self._cursor = self._end()
            self._place = flow.step(self, self._cursor, 1 - height)
        else:
            self._cursor = min(self._cursor, flow.last_row(self, self._cursor[0]))
            self._place = max(min(self._place, self._cursor), flow.step(self, self._cursor, 1 - height))
        shown = flow.take(self, self._place, height)
        places = [place for place, _ in shown]
        self.cursor_row = places.index(self._cursor) if self.active and self._cursor in places else None
        self.extent = self._place[0] / self.file.end, self.file.after(places[-1][0]) / self.file.end
        return [line for _, line in shown]

    def _note(self) -> Line:
        words = [("raw", "info")] * self.raw
        if self.needle:
            words.append((f"/{self.needle}" + " searching…" * bool(self._search), "warn"))
        if self.file and not self.following:
            unseen = self.file.end - self._left_at
            words.append((f"↓ {figures.short(unseen)}B new", "warn") if unseen else ("scrolled", "muted"))
        elif self._timer:
            words.append(("● following", "good"))
        return next(iter(lines.flowed([[word] for word in words], FAR)), [])

    def _hold(self) -> None:
        if self.following and self.file:
            self.following, self._left_at = False, self.file.end

    def move(self, rows: int) -> None:
        if not self.file or not self.file.end:
            return
        self._hold()
        if abs(rows) != FAR:
            self._cursor = flow.step(self, self._cursor, rows)
            if abs(rows) > 1:
                self._place = flow.step(self, self._place, rows)
        elif rows < 0:
            self._cursor = (0, 0)
        self.following = rows == FAR or (rows > 0 and self._cursor == self._end())

    def point(self, x: int, y: int) -> None:
        if self.file and self.file.end and 0 <= y < self.room.height:
            self._hold()
            self._cursor = flow.step(self, self._place, y)

    def cannot_fold(self) -> str | None:
        return None if self.file and self.file.end else "there is no log yet"

    cannot_search = cannot_follow = cannot_fold_all = cannot_raw = cannot_fold

    def do_follow(self) -> None:
        if self.following:
            self._hold()
        else:
            self.following = True

    def do_fold(self) -> None:
        self._hold()
        self._toggled ^= {self._cursor[0]}
        self._cursor = self._cursor[0], 0
        # Bring what was unfolded into view, as far as its first row allows.
        wanted = flow.step(self, flow.last_row(self, self._cursor[0]), 1 - self.room.height)
        self._place = max(self._place, wanted)

    def do_fold_all(self) -> None:
        self.unfolded = not self.unfolded
        self._toggled.clear()

    def do_raw(self) -> None:
        self.raw = not self.raw

    def do_wrap(self) -> None:
        self.wrapping = not self.wrapping

    async def do_search(self) -> None:
        def begin(text: str) -> None:
            self.needle = lines.clean(text)
            self._find(backward=self.following, here=True)

        await self.cockpit.seek("Search the log", begin, self.needle)

    def cannot_next_match(self) -> str | None:
        return self.cannot_fold() or (
            None if self.needle else f"search first, with {self.cockpit.key('search')}"
        )

    cannot_previous_match = cannot_next_match

    def do_next_match(self) -> None:
        self._find(backward=False)

    def do_previous_match(self) -> None:
        self._find(backward=True)

    def clear_search(self) -> bool:
        had, self.needle, self._search = bool(self.needle), "", None
        return had

    def _find(self, *, backward: bool, here: bool = False) -> None:
        file, needle, raw, item = self.file, self.needle, self.raw, self._cursor[0]
        if not file or not file.end or not needle:
            return
        self._search = search = object()
        start = file.after(item) if backward == here else item

        def look(ws: "Workspace") -> int | None:
            return logs.search(file, needle, start, backward, raw, lambda: self._search is search)

        def found(item: int | None) -> None:
            if self._search is search:
                self._search = None
                self._land_on(item)

        self.cockpit.read("search", look, found)

    def _land_on(self, item: int | None) -> None:
        if item is None:
            self.cockpit.say(f"nothing in this log matches “{self.needle}”", "warn")
            return
        self._hold()
        if self._match_row(item) is None and not self._is_open(item):
            self._toggled ^= {item}
        self._cursor = item, self._match_row(item) or 0
        self._place = flow.step(self, self._cursor, -(self.room.height // 2))

    def _match_row(self, item: int) -> int | None:
        rows = enumerate(self.rows_of(item))
        return next((n for n, row in rows if self.needle.lower() in lines.plain(row).lower()), None)
