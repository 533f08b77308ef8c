"""Does anything need me, what is running, did the product move, what did it cost."""

from textual.geometry import Region

from cockpit.model.records import Decision, Fire, Task
from cockpit.model.text import count
from cockpit.operator.views.overview import next_caps
from cockpit.operator.views.status import LoopStatus
from cockpit.operator.views.trends import Trend
from cockpit.ui import figures, instruments, lines
from cockpit.ui.lines import Line
from cockpit.ui.pages.loop_page import LoopPage
from cockpit.ui.pages.page import Places, stack
from cockpit.ui.panes.log import LogPane
from cockpit.ui.panes.pane import FRAME, Pane
from cockpit.ui.panes.rows import Rows

TALL = 32  # rows from which the probes have room for their details


class Overview(LoopPage):
    def __init__(self) -> None:
        self.loops = Rows[LoopStatus]("Loops", lambda loop: loop.name, self._loop_row, moved=self._chosen)
        self.inbox = Rows[Decision](
            "Inbox",
            lambda decision: decision.id,
            lambda decision, width: instruments.decision_row(decision, self.cockpit.glance.now, width),
            empty=lambda: "Nothing waits for you.",
        )
        self.product = Rows[Trend](
            "Product", lambda trend: trend.name, self._trend_row, empty=lambda: "Measured at the first fire."
        )
        self.probes = Pane("Probes", lambda w, h: instruments.probes(self.cockpit.glance.status.probes, w, h))
        self.today = Pane("Today", lambda width, height: instruments.today(self.cockpit.glance, width))
        self.budget = Pane("Budget", self._budget)
        self.notices = Pane(draw=self._some_notices)
        self.notices.framed = False
        self.backlog = Rows[Task]("Backlog", lambda task: task.id, lambda task, width: figures.task_row(task))
        self.inbox.quiet = self.backlog.quiet = self.product.quiet = True
        self.log_pane = LogPane()
        self._greeted = False
        stops: list[Pane] = [
            self.loops,
            self.inbox,
            self.backlog,
            self.product,
            self.probes,
            self.budget,
            self.log_pane,
        ]
        super().__init__(stops, [self.today, self.notices])

    @property
    def loop(self) -> LoopStatus | None:
        return self.loops.current

    @property
    def fire(self) -> Fire | None:
        return self.cockpit.glance.fires.get(self.loop.name) if self.loop else None

    def place(self, area: Region) -> Places:
        glance = self.cockpit.glance
        above = min(len(self._notices(area.width)), area.height // 5)
        top, rest = area.split_horizontal(above)
        left, right = rest.split_vertical(min(max(32, int(area.width * 0.41)), 70))
        width, tall = right.width - FRAME.width, rest.height >= TALL
        listed = min(len(glance.status.probes), 9) + FRAME.height if tall else 0
        flowed = 0 if tall else min(len(instruments.probes(glance.status.probes, width, 0)), 3) + FRAME.height
        product = min(max(len(glance.trends), 1), 6 if tall else 3) + FRAME.height
        loops = max(3, min(len(glance.status.loops) + FRAME.height, rest.height - product - listed - 4))
        spare = rest.height - loops - product - listed
        inbox = max(len(glance.inbox), 2) + FRAME.height
        backlog = max(4, spare - inbox) if glance.backlog and (inbox + 4 <= spare or spare >= 14) else 0
        signals = 8 if tall else 4
        return {
            **stack(top, (self.notices, above)),
            **stack(
                left,
                (self.loops, loops),
                (self.inbox, None),
                (self.backlog, backlog),
                (self.product, product),
                (self.probes, listed),
            ),
            **stack(
                right,
                (self.today, len(instruments.today(glance, width)) + FRAME.height),
                (self.probes, flowed),
                (self.budget, min(len(self._budget(width, signals)), signals) + FRAME.height),
                (self.log_pane, None),
            ),
        }

    def reachable(self, pane: Pane) -> bool:
        return pane in self.place(self.outer_size.region)

    def update(self) -> None:
        glance = self.cockpit.glance
        first = not self.loops.items
        self.loops.show(glance.status.loops)
        self.inbox.show(glance.inbox)
        self.backlog.show(glance.backlog)
        if self.active is self.backlog and not glance.backlog:
            self.activate(self.loops)
        self.product.show(glance.trends)
        if first and glance.running:  # later on, only the operator moves the cursor
            self.loops.select(glance.running[0].loop)
        self.inbox.note = [(f"{len(glance.inbox)} waiting", "warn bold")] * bool(glance.inbox)
        self.loops.note = [
            (f"L{glance.status.level}", "info"),
            (f" · {count(glance.open_tasks, 'task')}", "muted"),
        ]
        self.product.note = [(f"{glance.tasks.get('shipped', 0)} shipped", "muted")]
        self.today.note = instruments.week(glance)
        self._show_fire()

    def _chosen(self) -> None:
        self._show_fire()
        self.cockpit.redraw()

    def _show_fire(self) -> None:
        assert self.loop and self.cockpit.news
        loop, fire = self.loop, self.fire
        waits = f"The {loop.name} has not fired yet; {self.cockpit.key('fire')} fires it now."
        off = f"The {loop.name} is off: {loop.detail}."
        self.log_pane.show(fire, loop.state == "running", off if loop.state == "off" else waits)
        self.budget.title = f"Budget of {fire.id}" if fire else "Budget of a fire"
        load = self.cockpit.news.loads.get(fire.id) if fire and loop.state == "running" else None
        words = " · ".join(filter(None, (fire.model if fire else "", instruments.load_text(load))))
        self.budget.note = [(words, "muted")] * bool(words)

    def _loop_row(self, loop: LoopStatus, width: int) -> Line:
        assert self.cockpit.news
        return instruments.loop_row(
            loop, self.cockpit.glance, self.cockpit.news.loads.get(loop.fire or ""), width
        )

    def _trend_row(self, trend: Trend, width: int) -> Line:
        return instruments.trend_row(trend, max(len(other.name) for other in self.product.items), width)

    def _budget(self, width: int, height: int) -> list[Line]:
        if self.loop is None:
            return []
        return instruments.budgets(self.fire, next_caps(self.cockpit.ws, self.loop.name), width, height)

    def _notices(self, width: int) -> list[Line]:
        assert self.cockpit.news
        glance, absence = self.cockpit.glance, self.cockpit.news.absence
        rows = [[(" ▸ ", "accent bold"), (step, "bold")]] if (step := self._next_step()) else []
        if absence and not self._greeted:
            said = lines.fit([(" ", ""), *instruments.since(absence, len(glance.inbox))], 2 * width - 20)
            rows += [row for row in lines.wrap(said, width, 1) if lines.plain(row).strip()][:2]
        notices = [[(" ‖ ", "warn bold"), (why, "")] for why in glance.held_up]
        notices += [[(" ! ", "warn bold"), (self._by_key(one), "warn")] for one in glance.status.notices]
        return rows + lines.wrapped(notices, width, 3)

    def _by_key(self, notice: str) -> str:
        """The notices are worded for a shell."""
        for command, action in (("resume", "start"), ("autonomy", "autonomy")):
            notice = notice.replace(f"`cockpit {command}`", f"pressing {self.cockpit.key(action)}")
        return notice

    def _some_notices(self, width: int, height: int) -> list[Line]:
        rows = self._notices(width)
        if len(rows) > height:
            rows[height - 1] = lines.spread(
                rows[height - 1], [("… `cockpit status` has all ", "muted")], width
            )
        return rows

    def _next_step(self) -> str:
        glance, key = self.cockpit.glance, self.cockpit.key
        if glance.open_tasks and not glance.status.supervisor:
            tasks = count(glance.open_tasks, "task")
            return f"The loops are off, with {tasks} open. Press {key('start')} to start them."
        if glance.inbox:
            return f"You have {count(len(glance.inbox), 'decision')} to make. Press {key('show_inbox')} for the inbox."
        if not glance.open_tasks:
            return f"{'All tasks are done' if glance.tasks else 'No tasks yet'}. Press {key('add_task')} to add one."
        return ""

    def step_back(self) -> bool:
        if self.active is self.loops and not self.zoomed:
            self._greeted = True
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
