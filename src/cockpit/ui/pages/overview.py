"""The first page: what needs the operator, what is running, how the metrics moved and what was spent."""

from textual.geometry import Region

from cockpit.model.records import Decision, Fire, Task
from cockpit.model.text import count
from cockpit.operator.views.overview import next_caps
from cockpit.operator.views.status import LoopStatus
from cockpit.operator.views.trends import Trend
from cockpit.ui.drawing import formats, lines, overview_rows
from cockpit.ui.drawing.lines import Line
from cockpit.ui.log_pane import LogPane
from cockpit.ui.pages.loop_page import LoopPage
from cockpit.ui.pages.page import Places, stack
from cockpit.ui.panes.pane import FRAME, Pane
from cockpit.ui.panes.rows import Rows

TALL = 32  # On a page at least this many rows high, the probes are shown with their details.


class Overview(LoopPage):
    def __init__(self) -> None:
        self.loops = Rows("Loops", self._loop_row, key=self._row_key, moved=self._show_fire)
        self.inbox = Rows("Inbox", self._decision_row, empty=lambda: "Nothing waits for you.")
        self.product = Rows(
            "Product", self._trend_row, key=lambda one: one.name, empty=lambda: "Measured at the first fire."
        )
        self.probes = Pane("Probes", self._probes)
        self.today = Pane("Today", lambda width, height: overview_rows.today(self.cockpit.summary, width))
        self.budget = Pane("Budget", self._budget)
        self.notices = Pane(draw=self._some_notices)
        self.notices.framed = False
        self.backlog = Rows[Task]("Backlog", lambda task, width: formats.task_row(task))
        self.inbox.hides_cursor = self.backlog.hides_cursor = self.product.hides_cursor = True
        self.log_pane = LogPane()
        self._absence_dismissed = False
        lists: list[Pane] = [self.loops, self.inbox, self.backlog, self.product]
        super().__init__([*lists, self.probes, self.budget, self.log_pane], [self.today, self.notices])

    @property
    def loop(self) -> LoopStatus | None:
        return self.loops.current

    @property
    def fire(self) -> Fire | None:
        return self.cockpit.summary.fires.get(self.loop.fire or "") if self.loop else None

    def place(self, area: Region) -> Places:
        summary = self.cockpit.summary
        above = min(len(self._notices(area.width)), area.height // 5)
        top, rest = area.split_horizontal(above)
        left, right = rest.split_vertical(min(max(32, int(area.width * 0.41)), 70))
        width, tall = right.width - FRAME.width, rest.height >= TALL
        listed = min(len(summary.status.probes), 9) + FRAME.height if tall else 0
        flowed = 0 if tall else min(len(self._probes(width, 0)), 3) + FRAME.height
        product = min(max(len(summary.trends), 1), 6 if tall else 3) + FRAME.height
        loops = max(3, min(len(summary.status.rows) + FRAME.height, rest.height - product - listed - 4))
        spare = rest.height - loops - product - listed
        inbox = max(len(summary.inbox), 2) + FRAME.height
        backlog = max(4, spare - inbox) if summary.backlog and (inbox + 4 <= spare or spare >= 14) else 0
        budget_rows = 8 if tall else 4
        budget = min(len(self._budget(width, budget_rows)), budget_rows) + FRAME.height
        today = len(overview_rows.today(summary, width)) + FRAME.height
        places = stack(top, (self.notices, above))
        bottom_left = (self.product, product), (self.probes, listed)
        places |= stack(left, (self.loops, loops), (self.inbox, None), (self.backlog, backlog), *bottom_left)
        above_log = (self.today, today), (self.probes, flowed), (self.budget, budget)
        return places | stack(right, *above_log, (self.log_pane, None))

    def reachable(self, pane: Pane) -> bool:
        return pane in self.place(self.outer_size.region)

    def update(self) -> None:
        summary = self.cockpit.summary
        first = not self.loops.items
        selected = self.loop
        self.loops.show(summary.status.rows)
        if selected and not self.loops.select(
            self._row_key(selected)
        ):  # Its fire has ended, or one has begun.
            self.loops.select(
                self._row_key(next((row for row in self.loops.items if row.name == selected.name), selected))
            )
        self.inbox.show(summary.inbox)
        self.backlog.show(summary.backlog)
        if self.active is self.backlog and not summary.backlog:
            self.activate(self.loops)
        self.product.show(summary.trends)
        if first and summary.running:  # Later on, only the operator moves the cursor.
            self.loops.select(summary.running[0].id)
        self.inbox.note = [(f"{len(summary.inbox)} waiting", "warn bold")] if summary.inbox else []
        tasks = count(summary.open_tasks, "task")
        self.loops.note = [(f"L{summary.status.level}", "info"), (f" · {tasks}", "muted")]
        self.product.note = [(f"{summary.tasks.get('shipped', 0)} shipped", "muted")]
        self.today.note = overview_rows.week(summary)
        self._show_fire()

    def _show_fire(self) -> None:
        assert self.loop and self.cockpit.news
        loop, fire = self.loop, self.fire
        waits = f"The {loop.name} has not fired yet; {self.cockpit.key('fire')} fires it now."
        off = f"The {loop.name} is off: {loop.detail}."
        self.log_pane.show(fire, loop.state == "running", off if loop.state == "off" else waits)
        self.budget.title = f"Budget of {fire.id}" if fire else "Budget of a fire"
        load = self.cockpit.news.loads.get(fire.id) if fire and loop.state == "running" else None
        words = " · ".join(filter(None, (fire.model if fire else "", overview_rows.load_text(load))))
        self.budget.note = [(words, "muted")] if words else []

    def _row_key(self, row: LoopStatus) -> str | None:
        return row.fire if row.state == "running" else row.name

    def _loop_row(self, loop: LoopStatus, width: int) -> Line:
        assert self.cockpit.news
        load = self.cockpit.news.loads.get(loop.fire or "")
        return overview_rows.loop_row(loop, self.cockpit.summary, load, width)

    def _decision_row(self, decision: Decision, width: int) -> Line:
        return overview_rows.decision_row(decision, self.cockpit.summary.now, width)

    def _probes(self, width: int, height: int) -> list[Line]:
        return overview_rows.probes(self.cockpit.summary.status.probes, width, height)

    def _trend_row(self, trend: Trend, width: int) -> Line:
        return overview_rows.trend_row(trend, self.product.items, width)

    def _budget(self, width: int, height: int) -> list[Line]:
        if self.loop is None:
            return []
        return overview_rows.budgets(self.fire, next_caps(self.cockpit.ws, self.loop.name), width, height)

    def _notices(self, width: int) -> list[Line]:
        assert self.cockpit.news
        summary, absence = self.cockpit.summary, self.cockpit.news.absence
        rows = [[(" ▸ ", "accent bold"), (step, "bold")]] if (step := self._next_step()) else []
        if absence and not self._absence_dismissed:
            said = lines.fit([(" ", ""), *overview_rows.since(absence, len(summary.inbox))], 2 * width - 20)
            rows += [row for row in lines.wrap(said, width, 1) if lines.plain(row).strip()][:2]
        notices = [[(" ‖ ", "warn bold"), (why, "")] for why in summary.held_up]
        notices += [[(" ! ", "warn bold"), (self._by_key(one), "warn")] for one in summary.status.notices]
        return rows + lines.wrapped(notices, width, 3)

    def _by_key(self, notice: str) -> str:
        for command, action in (("resume", "start"), ("autonomy", "autonomy")):
            notice = notice.replace(f"`cockpit {command}`", f"pressing {self.cockpit.key(action)}")
        return notice

    def _some_notices(self, width: int, height: int) -> list[Line]:
        rows = self._notices(width)
        if len(rows) > height:
            more = [("… `cockpit status` has all ", "muted")]
            rows[height - 1] = lines.spread(rows[height - 1], more, width)
        return rows

    def _next_step(self) -> str:
        summary, key = self.cockpit.summary, self.cockpit.key
        if summary.open_tasks and not summary.status.supervisor:
            tasks = count(summary.open_tasks, "task")
            return f"The loops are off, with {tasks} open. Press {key('start')} to start them."
        if summary.inbox:
            return f"You have {count(len(summary.inbox), 'decision')} to make. Press {key('show_inbox')} for the inbox."
        if not summary.open_tasks:
            return f"{'All tasks are done' if summary.tasks else 'No tasks yet'}. Press {key('add_task')} to add one."
        return ""

    def step_back(self) -> bool:
        if self.active is self.loops and not self.zoomed:
            self._absence_dismissed = True
        return super().step_back()

    def cannot_open(self) -> str | None:
        return "the log is open" if self.active is self.log_pane else None

    async def do_open(self) -> None:
        if self.active is self.inbox:
            await self.cockpit.show("inbox", self.inbox.current.id if self.inbox.current else None)
        elif self.active is self.backlog and self.backlog.current:
            await self.cockpit.show("tasks", self.backlog.current.id)
        elif self.active is self.product:
            await self.cockpit.show("matrix", self.product.current.name if self.product.current else None)
        elif self.active is self.loops:
            self.activate(self.log_pane)
        else:
            self.do_zoom()
