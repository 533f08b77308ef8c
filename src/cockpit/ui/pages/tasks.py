"""The backlog in its order, and what became of earlier tasks."""

from functools import partial, partialmethod

from textual.geometry import Region

from cockpit.model.records import Decision, Task
from cockpit.model.text import one_line
from cockpit.operator.actions import backlog, controls
from cockpit.operator.views import evidence, history
from cockpit.operator.views.history import ListedTask
from cockpit.ui.dialogs import adding
from cockpit.ui.dialogs.dialog import confirm
from cockpit.ui.drawing import documents, formats, lines
from cockpit.ui.drawing.lines import Line, Paragraph, prose
from cockpit.ui.pages.page import Places, list_and_detail
from cockpit.ui.pages.task_page import TaskPage
from cockpit.ui.panes.reader import Reader
from cockpit.ui.panes.rows import Rows
from cockpit.workspace.workspace import Workspace

BATCH = 100  # how many finished tasks are listed at first; that doubles when the cursor reaches the end


class Tasks(TaskPage):
    scopes = ("tasks", "task", "panes")
    first_hints = ("add_task", "add_after", "decide", "edit", "drop")

    def __init__(self) -> None:
        self.list = Rows(
            "Tasks", self._row, key=lambda one: one.task.id, empty=self._empty, moved=self._moved
        )
        self.detail = Reader("Task")
        self._limit, self._read = BATCH, False
        self._asked: ListedTask | None = None
        self._to_reveal = ""
        super().__init__([self.list, self.detail])

    @property
    def chosen(self) -> Task | None:
        return self.list.current.task if self.list.current else None

    @property
    def subject(self) -> tuple[Workspace, str] | None:
        return (self.cockpit.ws, self.chosen.id) if self.chosen else None

    def place(self, area: Region) -> Places:
        listing, detail = list_and_detail(area, len(self.list.items), 0.46)
        return {self.list: listing, self.detail: detail}

    def update(self) -> None:
        summary = self.cockpit.summary
        self.list.note = [(f"{summary.open_tasks} open, {summary.tasks.get('shipped', 0)} shipped", "muted")]
        self.cockpit.read("tasks", partial(history.tasks, closed=self._limit), self._arrived)

    def reveal(self, subject: str) -> None:
        self._to_reveal = subject

    def _arrived(self, tasks: list[ListedTask]) -> None:
        self._read = True
        self.list.show(tasks)
        self.list.select(self._to_reveal)
        self._to_reveal = ""
        self._show_task()

    def _moved(self) -> None:
        if self.list.index == len(self.list.items) - 1 >= self._limit - 1:
            self._limit *= 2
            self.update()
        self._show_task()

    def _show_task(self) -> None:
        asked, before = self.list.current, self._asked
        if asked is None:
            self.detail.show(prose("A task's contract, receipt and diff are shown here.", "muted"))
        if asked is None or asked == before:
            return
        self._asked, task = asked, asked.task
        self.detail.title = f"{task.id} {task.state}"
        if before is None or before.task.id != task.id:
            self.obstacles = []
            self.detail.show(prose(task.title, "muted"))

        def gather(ws: Workspace) -> tuple[list[Paragraph], list[str]]:
            obstacles = history.bypassable_checks(ws, task.id) if task.open else []
            return documents.of(evidence.of_task(ws, task)), obstacles

        def arrived(found: tuple[list[Paragraph], list[str]]) -> None:
            if self._asked is asked:
                self.detail.show(found[0], keep_place=True)
                self.obstacles = found[1]

        self.cockpit.read("task", gather, arrived)

    def _empty(self) -> str:
        if not self._read:
            return "Reading…"
        key = self.cockpit.key
        return f"No tasks yet. Press {key('add_task')} to add one, {key('import_checklist')} to import a checklist."

    def _row(self, one: ListedTask, width: int) -> Line:
        row = formats.task_row(one.task)
        if not one.waits_for:
            return row
        room = max(width - lines.width_of(row) - 2, width // 3)  # Keep room to say what the task waits for.
        return lines.spread(row, [(one_line(f"waits: {one.waits_for}", room), "muted")], width)

    def _decision(self) -> Decision | None:
        inbox = self.cockpit.summary.inbox
        return next((one for one in inbox if self.chosen and one.task == self.chosen.id), None)

    def hint_open(self) -> str:
        return "read"

    def cannot_decide(self) -> str | None:
        return None if self._decision() else "this task does not wait for you"

    async def do_decide(self) -> None:
        decision = self._decision()
        await self.cockpit.show("inbox", decision.id if decision else None)

    def cannot_add_after(self) -> str | None:
        if self.chosen is None:
            return "no task is selected"
        return f"{self.chosen.id} was dropped and will never ship" if self.chosen.state == "dropped" else None

    async def do_add_after(self) -> None:
        assert self.chosen
        await adding.ask(self.cockpit, adding.task_after(self.chosen))

    def cannot_edit(self) -> str | None:
        task = self.chosen
        if task is None:
            return "no task is selected"
        return None if task.open and task.state != "landed" else f"{task.id} is already {task.state}"

    cannot_stop_task = cannot_choose = cannot_edit

    def hint_stop_task(self) -> str:
        return "resume" if self.chosen and self.chosen.stopped else "stop"

    async def do_stop_task(self) -> None:
        task = self.chosen
        assert task
        if task.stopped:
            self.cockpit.act("resuming", lambda ws: controls.resume(ws, task.id))
            return
        stop = partial(self.cockpit.act, "stopping", lambda ws: controls.halt(ws, task.id))
        about = f"{task.title}\nIts work is saved, and other tasks go on."
        await confirm(self.cockpit, f"Stop {task.id}?", about, "stop it", stop)

    async def do_choose(self) -> None:
        assert self.chosen
        await adding.ask(self.cockpit, adding.choices_for(self.chosen))

    def cannot_drop(self) -> str | None:
        return None if self.chosen and self.chosen.state == "reverted" else self.cannot_edit()

    async def do_drop(self) -> None:
        task = self.chosen
        assert task
        drop = partial(self.cockpit.act, "dropping", lambda ws: backlog.drop(ws, task.id))
        about = f"{task.title}\nIts work stays on a ref."
        await confirm(self.cockpit, f"Drop {task.id}?", about, "drop it", drop)

    def cannot_earlier(self) -> str | None:
        return self.cannot_edit() or (None if self.list.index else "it is first already")

    def cannot_later(self) -> str | None:
        following = self.list.items[self.list.index + 1 : self.list.index + 2]
        return self.cannot_edit() or (None if following and following[0].task.open else "it is last already")

    def _shift(self, by: int) -> None:
        """Moves the selected task by `by` rows. The list changes before the ledger, so the key can repeat at once."""
        order, to = list(self.list.items), self.list.index + by
        order.insert(to, moved := order.pop(self.list.index))
        before = next((one.task.id for one in order[to + 1 :] if one.task.open), None)
        self.list.show(order)

        def place(ws: Workspace) -> str:
            backlog.place(ws, moved.task.id, before)
            return f"{moved.task.id} is " + (f"ahead of {before}" if before else "last")

        self.cockpit.act("moving", place)

    do_earlier = partialmethod(_shift, -1)
    do_later = partialmethod(_shift, 1)
