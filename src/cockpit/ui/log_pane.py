"""The pane that shows a fire's log. It reads from the file only the lines that come into view."""

import asyncio
import time
from functools import lru_cache, partial, partialmethod

from cockpit.model.records import Fire
from cockpit.operator.views import logs
from cockpit.operator.views.logfile import LogFile
from cockpit.ui.dialogs import asking
from cockpit.ui.drawing import formats, lines
from cockpit.ui.drawing.lines import Line
from cockpit.ui.panes.scrolling import Scrolling
from cockpit.ui.watcher import Listener
from cockpit.workspace.workspace import Workspace

GATHER = 0.05  # seconds for which new lines pile up before they are painted
FLOOD = 20_000  # If a log grows by more than this many bytes between two reads, it is repainted less often.
FLOOD_PAUSE = 0.5  # seconds between repaints while a log grows by more than `FLOOD` bytes at a time
ROLES = {"turn": "bold", "call": "accent", "error": "bad", "alert": "warn bold", "note": "", "output": ""}


class LogPane(Scrolling):
    scopes = ("log", "moving")

    def __init__(self) -> None:
        super().__init__("Log", id="log")
        self.fire: Fire | None = None
        self.file: LogFile | None = None
        self.empty = ""
        self.following, self.raw, self.wrapping, self.unfolded = True, False, True, False
        self.needle = ""
        self._toggled: set[int] = set()  # the entries that the operator has folded or unfolded
        self._left_at = 0  # the log's size in bytes when following stopped
        self._search: object = None  # identifies the running search; replacing it cancels that search
        self._live = self._read_is_due = False
        self._paused_until = 0.0
        self._entry = lru_cache(128)(self._read_entry)
        self._wrapped = lru_cache(128)(self._lay_out)

    def show(self, fire: Fire | None, live: bool, empty: str = "") -> None:
        if (fire and fire.id) != (self.fire and self.fire.id):
            self.file = LogFile(self.cockpit.ws.log_path(fire.id)) if fire else None
            self.following, self._search, self._paused_until = True, None, 0
            self._toggled.clear()
            self._forget()
            self.stop_watching()
        self.fire, self.empty = fire, empty
        self.title = f"Log of {formats.fire_name(fire)}" if fire else "Log"
        if not live:
            self.stop_watching()
        elif self.file and not self._live:
            self._live = True
            self.cockpit.watcher.listen(self, Listener([self.file.path], self._wake, live=True))
        self._read_growth()

    def stop_watching(self) -> None:
        if self._live:
            self.cockpit.watcher.listen(self, None)
        self._live, self._paused_until = False, 0

    on_unmount = stop_watching

    def _wake(self) -> None:
        """Runs on the watcher's thread, and schedules one read however many changes are reported."""
        if not self._read_is_due:
            self._read_is_due = True
            self.call_later(self.run_worker, self._paint_growth)

    async def _paint_growth(self) -> None:
        await asyncio.sleep(GATHER)
        while (wait := self._paused_until - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        self._read_is_due = False
        if self._read_growth():
            self.redraw()

    def _read_growth(self) -> bool:
        """Checks the log file's size, and returns whether the file has grown or been truncated."""
        if not self.file:
            return False
        grown = self.file.grow()
        if grown < 0:
            self.following = True
            self._forget()
        if self._live and FLOOD < grown < self.file.end:
            self._paused_until = time.monotonic() + FLOOD_PAUSE
        return bool(grown)

    def _forget(self) -> None:
        self._entry.cache_clear()
        self._wrapped.cache_clear()

    def _read_entry(self, item: int, raw: bool) -> logs.Entry:
        assert self.file
        return logs.excerpt(*self.file.line(item), raw=raw)

    def _is_open(self, item: int) -> bool:
        return (self.unfolded or self._entry(item, self.raw).open) != (item in self._toggled)

    def _lay_out(self, item: int, raw: bool, opened: bool, width: int, wrap: bool, needle: str) -> list[Line]:
        entry = self._entry(item, raw)
        role = ROLES.get(entry.style, "muted")
        head: Line = [(entry.line, role)]
        if entry.style in ("note", "call"):
            gap = entry.line.find(" ", 4) + 1 or len(entry.line)
            head = [(entry.line[:gap], "info" if entry.style == "note" else role), (entry.line[gap:], "")]
        if entry.more and not opened:
            head.append((f" +{len(entry.more)}", "info"))
        rest = [[(f"      {line}", role.removesuffix("bold"))] for line in entry.more] if opened else []
        shown = [lines.marked(line, needle) for line in (head, *rest)]
        if not wrap:
            return shown
        rows = lines.wrapped(shown, width, 0 if raw else 6 if entry.style in ("result", "error") else 4)
        return rows if opened or len(rows) <= 3 else [*rows[:2], [("      … unfold for the rest", "info")]]

    def rows_of(self, item: int) -> list[Line]:
        return self._wrapped(item, self.raw, self._is_open(item), self.text_width, self.wrapping, self.needle)

    def after(self, item: int) -> int | None:
        return later if self.file and (later := self.file.after(item)) < self.file.end else None

    def before(self, item: int) -> int | None:
        return self.file.start_of(item - 1) if self.file and item else None

    def last_item(self) -> int | None:
        return self.file.start_of(self.file.end - 1) if self.file and self.file.end else None

    def draw(self, width: int) -> list[Line]:
        if time.monotonic() < self._paused_until:  # This repaint replaces the one that `FLOOD` put off.
            self._paused_until = time.monotonic() + FLOOD_PAUSE
            self._read_growth()
        self.note = self._note()
        if (last := self.last_item()) is None:
            words = "\n".join(self.fire.trail) or "Nothing is logged yet." if self.fire else self.empty
            return [[(" ", ""), *row] for row in lines.wrapped(lines.paragraphs(words, "muted"), width - 1)]
        if self.following:
            self._cursor, self._top = self.last_row(last), (0, 0)
        return self.window()

    def _note(self) -> Line:
        words = [("raw", "info")] if self.raw else []
        if self.needle:
            words.append((f"/{self.needle} searching…" if self._search else f"/{self.needle}", "warn"))
        if self.file and not self.following:
            unseen = self.file.end - self._left_at
            words.append(
                (f"↓ {formats.short(unseen)}B new", "warn")
                if unseen
                else (f"scrolled to {self._cursor[0] / (self.file.end or 1):.0%}", "muted")
            )
        elif self._live:
            words.append(("● following", "good"))
        return lines.joined([word] for word in words)

    def _stop_following(self) -> None:
        if self.following and self.file:
            self.following, self._left_at = False, self.file.end

    def move(self, rows: int) -> None:
        if (last := self.last_item()) is not None:
            self._stop_following()
            super().move(rows)
            self.following = rows > 0 and self._cursor == self.last_row(last)

    def cannot_fold(self) -> str | None:
        return None if self.file and self.file.end else "there is no log yet"

    cannot_search = cannot_follow = cannot_fold_all = cannot_raw = cannot_fold

    def action_follow(self) -> None:
        if self.following:
            self._stop_following()
        else:
            self.following = True

    def action_fold(self) -> None:
        self._stop_following()
        self._toggled ^= {self._cursor[0]}
        self._cursor = self._cursor[0], 0
        # Scroll the unfolded entry into view. `window` keeps its first row on screen.
        wanted = self.step(self.last_row(self._cursor[0]), 1 - self.room.height)
        self._top = max(self._top, wanted)

    def action_fold_all(self) -> None:
        self.unfolded = not self.unfolded
        self._toggled.clear()

    def action_raw(self) -> None:
        self.raw = not self.raw

    def action_wrap(self) -> None:
        self.wrapping = not self.wrapping

    async def action_search(self) -> None:
        def begin(text: str) -> None:
            self.needle = lines.clean(text)
            self._find(backward=self.following, here=True)

        await asking.search_words(self.cockpit, "Search the log", begin, self.needle)

    def cannot_next_match(self) -> str | None:
        unsearched = None if self.needle else f"search first, with {self.cockpit.key('search')}"
        return self.cannot_fold() or unsearched

    cannot_previous_match = cannot_next_match

    def clear_search(self) -> bool:
        had, self.needle, self._search = bool(self.needle), "", None
        return had

    def _find(self, *, backward: bool, here: bool = False) -> None:
        file, needle, raw, item = self.file, self.needle, self.raw, self._cursor[0]
        if not file or not file.end or not needle:
            return
        self._search = search = object()
        start = file.after(item) if backward == here else item

        def run(ws: Workspace) -> int | None:
            return logs.search(file, needle, start, backward, raw, lambda: self._search is search)

        self.cockpit.read("search", run, partial(self._go_to_match, search))

    action_next_match = partialmethod(_find, backward=False)
    action_previous_match = partialmethod(_find, backward=True)

    def _go_to_match(self, search: object, item: int | None) -> None:
        if self._search is not search:
            return
        self._search = None
        if item is None:
            self.cockpit.say(f"nothing in this log matches “{self.needle}”", "warn")
            return
        self._stop_following()
        if self._match_row(item) is None and not self._is_open(item):
            self._toggled ^= {item}
        self.centre_on((item, self._match_row(item) or 0))

    def _match_row(self, item: int) -> int | None:
        rows = enumerate(self.rows_of(item))
        return next((n for n, row in rows if self.needle.lower() in lines.plain(row).lower()), None)
