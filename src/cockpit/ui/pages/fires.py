"""The history of fires, with each one's audit trail and log."""

from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal

from cockpit.model.clock import short_stamp
from cockpit.model.records import Fire
from cockpit.model.text import count, dollars
from cockpit.operator.views import evidence, history
from cockpit.operator.views.status import LoopStatus
from cockpit.ui.dialogs import asking
from cockpit.ui.drawing import documents, formats, lines
from cockpit.ui.drawing.lines import Line, cell, prose
from cockpit.ui.log_pane import LogPane
from cockpit.ui.pages.loop_page import LoopPage
from cockpit.ui.panes.reader import Reader
from cockpit.ui.panes.rows import Rows

BATCH = 200  # how many fires are listed at first; the list doubles when the cursor reaches its end


class Fires(LoopPage):
    def __init__(self) -> None:
        self.list = Rows(
            "Fires", self._row, id="fires", empty=self._empty, moved=self._moved, heading=self._heading
        )
        self.log_pane, self.record = LogPane(), Reader("Record")
        self._words, self._idle, self._limit = "", False, BATCH
        self._read: tuple[str, bool] | None = None  # the filter with which the shown fires were read
        self._shown: Fire | None = None
        super().__init__(self.list, self.log_pane, self.record)

    @property
    def scopes(self) -> tuple[str, ...]:
        return ("fires", *super().scopes)

    @property
    def loop(self) -> LoopStatus | None:
        fire, loops = self.list.current, self.cockpit.summary.status.rows
        own = [row for row in loops if fire and row.name == fire.loop]
        return next((row for row in own if fire and row.fire == fire.id), own[0] if own else None)

    def compose(self) -> ComposeResult:
        yield self.list.frame
        yield Horizontal(self.log_pane, self.record)

    def choose_panes(self) -> None:
        self.share_a_place(self.log_pane, self.record, "the audit trail")

    def update(self) -> None:
        work = partial(history.fires, words=self._words, idle=self._idle, last=self._limit)
        self.cockpit.read("fires", work, partial(self._arrived, (self._words, self._idle)))

    def reveal(self, subject: str) -> None:
        self._words, self._limit, self.zoomed = subject, BATCH, False
        self.activate(self.list)

    def _arrived(self, asked: tuple[str, bool], fires: list[Fire]) -> None:
        self.list.show(fires)
        if asked != self._read:
            self.list.index, self._read = 0, asked
        total = count(len(fires), "fire") if len(fires) < self._limit else f"the last {len(fires):,}"
        words, with_idle = asked
        if with_idle:
            total += ", with idle ones"
        self.list.note = [(f"/{words}  " if words else "", "warn"), (total, "muted")]
        if self.display:
            self._show_fire()

    def _moved(self) -> None:
        if self.list.index >= self._limit - 1:
            self._limit *= 2
            self.update()
        self._show_fire()

    def _live(self) -> bool:
        fire = self.list.current
        return bool(fire and any(fire.id == other.id for other in self.cockpit.summary.running))

    def _show_fire(self) -> None:
        fire = self.list.current
        self.log_pane.show(fire, self._live(), "No fire is selected.")
        if fire is None:
            self.record.show(prose("No fire is selected.", "muted"))
        elif fire != self._shown:
            same = bool(self._shown and self._shown.id == fire.id)
            self.record.show(documents.of(evidence.of_fire(fire)), keep_place=same)
        self._shown = fire

    def _empty(self) -> str:
        key = self.cockpit.key
        if self._read is None:
            return "Reading…"
        if self._words:
            return f"No fire matches “{self._words}”. Press {key('back')} to see them all."
        if self.cockpit.summary.fires and not self._idle:
            return f"No fire has had work yet. Press {key('idle_fires')} to see the idle ones."
        if self.cockpit.summary.status.supervisor:
            return "No fires yet."
        return f"No fires yet. Press {key('start')} to start the loops."

    def _cells(self, width: int, *texts: lines.Span) -> Line:
        sizes = (len(self.list.items[0].id), 11 if width >= 100 else 0, 11, 10, 13, 7)
        fixed = [cell(text, size, role) for (text, role), size in zip(texts, sizes, strict=False) if size]
        return [*(span for one in fixed for span in one), *texts[len(sizes) :]]

    def _heading(self, width: int) -> Line:
        words = ("id", "started", "loop", "work", "outcome", "cost", "reason")
        return self._cells(width, *((word, "") for word in words))

    def _row(self, fire: Fire, width: int) -> Line:
        return self._cells(
            width,
            (fire.id, "muted"),
            (short_stamp(fire.at), "muted"),
            (fire.loop, ""),
            (f"{fire.stage} {fire.task or ''}", "accent"),
            formats.outcome(fire),
            (dollars(fire.spent.cost, fire.spent.estimated) if fire.agent else "", ""),
            (fire.reason or fire.doing, "muted"),
        )

    def cannot_halt(self) -> str | None:
        return super().cannot_halt() if self._live() else "this fire is not running"

    def _filter(self, words: str) -> None:
        self._words, self._limit = words, BATCH
        self.update()

    async def action_filter(self) -> None:
        about = "A loop, task, stage, outcome or any words, such as: t3 build !convergent"
        await asking.search_words(self.cockpit, "Filter the fires", self._filter, self._words, about)

    def action_idle_fires(self) -> None:
        self._idle = not self._idle
        self.update()

    def step_back(self) -> bool:
        if self._words and self.active is self.list:
            self._filter("")
            return True
        return super().step_back()
