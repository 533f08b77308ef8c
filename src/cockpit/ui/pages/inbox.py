"""The decisions that wait, each with all that is needed to judge it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from textual.geometry import Region

from cockpit.model.effects import Raise
from cockpit.model.records import Row
from cockpit.model.text import count
from cockpit.operator.actions import answers, effects
from cockpit.operator.views import evidence, history
from cockpit.ui import documents, instruments, lines
from cockpit.ui.dialogs import confirm
from cockpit.ui.lines import Line
from cockpit.ui.pages.page import Places, list_and_detail, stack
from cockpit.ui.pages.task_page import TaskPage
from cockpit.ui.panes.pane import Pane
from cockpit.ui.panes.reader import Paragraph, Reader, prose
from cockpit.ui.panes.rows import Rows
from cockpit.ui.tray import Tray, Waiting
from cockpit.workspace.workspace import Workspace


class _Rejection(NamedTuple):
    does: str
    is_possible: bool


class _Gathered(NamedTuple):
    evidence: list[Paragraph]
    obstacles: list[str]
    rejection: _Rejection | None


class Inbox(TaskPage):
    scopes: tuple[str, ...] = ("inbox", "task", "panes")
    leading = ("approve", "approve_and_ship", "reject", "answer", "next_part")

    def __init__(self) -> None:
        self.tray = Tray()
        self.list = Rows[Waiting](
            "Inbox",
            lambda entry: entry.key,
            self._row,
            empty=lambda: "Nothing waits for you.",
            moved=self._moved,
        )
        self.table = Rows[Row]("Rows", lambda row: row.id, self._table_row)
        self.evidence = Reader("Evidence")
        self._asked: object = ()  # whose evidence is on screen, or on its way
        self._rejection: _Rejection | None = None  # of that decision, once it has been read
        self._left_out: dict[object, set[str]] = {}  # a table's rows, by its seal
        super().__init__([self.list, self.table, self.evidence])

    def waiting(self) -> list[Waiting]:
        """An inbox over several workspaces overrides this, and calls `update` when any of them has news."""
        return [Waiting(self.cockpit.ws, decision) for decision in self.cockpit.glance.inbox]

    @property
    def in_view(self) -> bool:
        return self.cockpit.page is self

    def place(self, area: Region) -> Places:
        listing, detail = list_and_detail(area, len(self.list.items))
        rows = min(len(self.table.items) + 2, detail.height // 2) if self.table.items else 0
        return {self.list: listing, **stack(detail, (self.table, rows), (self.evidence, None))}

    def reachable(self, pane: Pane) -> bool:
        return pane is not self.table or bool(self.table.items)

    def update(self) -> None:
        self.tray.update(self.waiting())
        self._show()

    def leave(self) -> None:
        self.tray.look_away()
        self._asked = ()

    def reveal(self, subject: str) -> None:
        self.tray.update(self.waiting())
        if found := next((entry for entry in self.tray.entries if entry.decision.id == subject), None):
            self.tray.choose(found, sought=False)

    def _moved(self) -> None:
        self.tray.choose(self.list.current, sought=True)
        self._show()
        self.cockpit.redraw()

    def _show(self) -> None:
        tray, entry = self.tray, self.tray.current
        self.list.show(tray.entries)
        self.list.select(entry and entry.key)
        self.list.note = [(f"{len(tray.marks)} marked", "warn bold")] * bool(tray.marks)
        self.table.show(entry.decision.rows if entry and not tray.gone else [])
        if self.active is self.table and not self.table.items:
            self.activate(self.list)
        decision = entry and entry.decision
        self.evidence.title = f"{entry.name} {entry.decision.task or ''}".strip() if entry else "Evidence"
        self.evidence.note = [(decision.hash, "muted")] if decision else []
        if tray.changed:
            self.evidence.note = [(f"changed! {self.cockpit.key('open')} takes the new one", "warn bold")]
        asked = (entry.seal, tray.gone) if entry else self._nothing()
        if asked == self._asked or not self.in_view:
            return
        self._asked, self.obstacles, self._rejection = asked, [], None
        if entry is None or tray.gone:
            self.evidence.show(prose(self._why_not() if entry else self._nothing(), "muted"))
            return

        def arrived(found: _Gathered) -> None:
            if self._asked == asked:
                self.evidence.show([*prose(entry.decision.title, "bold"), Paragraph([]), *found.evidence])
                self.obstacles, self._rejection = found.obstacles, found.rejection
                self.call_after_refresh(tray.on_screen, entry)

        def failed(why: str) -> None:
            arrived(_Gathered(prose(f"Its evidence cannot be read: {why}", "bad"), [], None))

        self.evidence.show([*prose(entry.decision.title, "bold"), *prose("\nReading the evidence…", "muted")])
        self.cockpit.read("evidence", partial(_gather, entry), arrived, failed=failed, ws=entry.ws)

    def _nothing(self) -> str:
        glance, key = self.cockpit.glance, self.cockpit.key
        if not glance.open_tasks:
            return f"Press {key('add_task')} to add a task. Its plan comes here for your approval."
        if not glance.status.supervisor:
            return f"The loops are off. Press {key('start')} to start them."
        working = "".join(f"\n● {fire.loop} {fire.task or ''}: {fire.doing}" for fire in glance.running)
        working += "".join(f"\n‖ {why}" for why in glance.held_up)
        return f"Plans, finished work and questions come here as the loops get to them.\n{working}"

    def _row(self, entry: Waiting, width: int) -> Line:
        if self.tray.gone and entry is self.tray.current:
            return [("  closed   ", "muted"), (entry.decision.title, "muted")]
        mark = ("✓ ", "warn bold") if entry.key in self.tray.marks else ("  ", "")
        where = f"{entry.project}: " * bool(entry.project)
        return [mark, *instruments.decision_row(entry.decision, self.cockpit.glance.now, width - 2, where)]

    def _excepted(self, entry: Waiting | None) -> set[str]:
        return self._left_out.setdefault(entry and entry.seal, set())

    def _table_row(self, row: Row, width: int) -> Line:
        out = row.id in self._excepted(self.tray.current)
        mark = ("[ ] skip ", "muted") if out else ("[✓] go   ", "good")
        return [mark, *lines.cell(row.id, 2, "muted"), (row.proposal.title, "muted" * out)]

    @property
    def subject(self) -> tuple[Workspace, str] | None:
        entry = self.tray.current
        return (entry.ws, entry.decision.task) if entry and entry.decision.task else None

    def settles(self) -> Callable[[], None]:
        entry = self.tray.current
        return partial(self._answered, [entry] if entry else [])

    def _answered(self, entries: Sequence[Waiting]) -> None:
        self.tray.answered(entries)
        self._show()

    def _why_not(self) -> str:
        entry, key = self.tray.current, self.cockpit.key
        if entry is None:
            return "nothing waits for you"
        if self.tray.gone:
            return (
                f"{entry.decision.id} was answered elsewhere or withdrawn; {key('open')} goes on to the next"
            )
        if self.tray.changed:
            return (
                f"{entry.decision.id} changed while it was on screen; read it again, and press {key('open')}"
            )
        return ""

    def _target(self) -> Waiting | None:
        """The decision under the cursor, if the operator can have meant it."""
        if self.tray.too_soon():
            self.cockpit.say("this decision has only just come up; read it, then press again", "warn")
            return None
        return self.tray.current

    def cannot_open(self) -> str | None:
        if self._why_not():
            return None if self.tray.current else self._why_not()
        return None if self.active is self.list else "there is nothing to open here"

    def hint_open(self) -> str:
        return "go on" if self._why_not() else "read"

    async def do_open(self) -> None:
        if self.tray.gone:
            self.settles()()
        elif self.tray.changed:
            self.tray.changed = False
            self._show()
        else:
            super().do_open()

    def step_back(self) -> bool:
        had, self.tray.marks = bool(self.tray.marks), {}
        self._show()
        return had

    def cannot_approve(self) -> str:
        return "" if self.tray.marks else self._why_not()

    def cannot_approve_and_ship(self) -> str:
        entries: list[Waiting | None] = (
            [*self.tray.marks.values()] if self.tray.marks else [self.tray.current]
        )
        plans = all(entry and entry.decision.kind == "plan" for entry in entries)
        return self.cannot_approve() or ("" if plans else "only a plan can be approved with its shipping")

    async def do_approve_and_ship(self) -> None:
        await self.do_approve(ship=True)

    async def do_approve(self, ship: bool = False) -> None:
        if marked := list(self.tray.marks.values()):
            title = f"Approve {count(len(marked), 'decision')}" + ", and ship if the gate opens" * ship
            listing = "\n".join(f"{one.name}: {one.decision.title}" for one in marked)
            await confirm(self.cockpit, f"{title}?", listing, "approve", partial(self._approve, marked, ship))
        elif self.tray.lost_marks:
            self.tray.lost_marks = False
            self.cockpit.say("what you had marked has changed or gone; nothing is approved", "warn")
        elif entry := self._target():
            self._approve([entry], ship)

    def _approve(self, entries: Sequence[Waiting], ship: bool) -> None:
        refusals: list[str] = []

        def failed(entry: Waiting, why: str) -> None:
            refusals.append(why)
            self.tray.sent.discard(entry.seal)
            if self.cockpit.page is self:
                self.update()
            report()

        def report() -> None:
            if refusals:  # a later success must not cover one
                self.cockpit.fail("; ".join(refusals))
            elif len(entries) > 1 and not self.cockpit.acting.pending:
                self.cockpit.say(f"{len(entries)} decisions are approved")

        for entry in entries:
            id, hash, excepted = entry.decision.id, entry.decision.hash, set(self._excepted(entry))
            work = partial(answers.approve, id=id, hash=hash, ship=ship, excepted=excepted)
            self.cockpit.act(f"approving {id}", work, done=report, failed=partial(failed, entry), ws=entry.ws)
        self._answered(entries)

    cannot_mark = cannot_mark_all = _why_not

    def cannot_reject(self) -> str:
        return self._why_not() or (
            self._rejection.does if self._rejection and not self._rejection.is_possible else ""
        )

    async def do_reject(self) -> None:
        if entry := self._target():
            one = entry.decision
            await self.cockpit.write(
                f"Reject {one.id}: {one.title}",
                f"Say why. {self._rejection.does}" if self._rejection else "Say why.",
                lambda ws, why: answers.reject(ws, one.id, why, one.hash),
                done=self.settles(),
                ws=entry.ws,
            )

    def cannot_answer(self) -> str:
        kind = self.tray.current and self.tray.current.decision.kind
        closed = kind in ("plan", "ship", "bypass", "table")
        return self._why_not() or f"a {kind} takes only approve or reject" * closed

    async def do_answer(self) -> None:
        if entry := self._target():
            one = entry.decision
            await self.cockpit.write(
                f"Answer {one.id}: {one.title}",
                f"Proposed: {one.proposal}"
                + " A figure alone sets the size of the raise." * isinstance(one.effect, Raise),
                lambda ws, text: answers.answer(ws, one.id, text, one.hash),
                done=self.settles(),
                ws=entry.ws,
            )

    def cannot_edit(self) -> str | None:
        plan = self.tray.current and self.tray.current.decision.kind == "plan"
        return self._why_not() or (None if plan else "only a plan is edited here; Tasks edits any open task")

    def hint_mark(self) -> str:
        return "row in or out" if self.table.items else "mark"

    def do_mark(self) -> None:
        entry = self.tray.current
        assert entry
        if self.table.current:
            self.activate(self.table)
            self._excepted(entry).symmetric_difference_update({self.table.current.id})
            return
        if not self.tray.marks.pop(entry.key, None):
            self.tray.marks[entry.key] = entry
        self.list.move(1)

    def do_mark_all(self) -> None:
        assert self.tray.current
        kind = self.tray.current.decision.kind
        self.tray.marks |= {entry.key: entry for entry in self.tray.entries if entry.decision.kind == kind}
        self._show()


def _gather(entry: Waiting, ws: Workspace) -> _Gathered:
    decision = entry.decision
    shown = documents.of(evidence.of_decision(ws, decision))
    handler = effects.handler(ws, decision)
    return _Gathered(
        shown,
        history.in_the_way(ws, decision.task),
        _Rejection(handler.if_rejected(), handler.can_be_rejected),
    )
