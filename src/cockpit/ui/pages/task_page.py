"""The base class of pages on which one task is selected, and can be edited or granted a bypass."""

from collections.abc import Callable
from functools import partial

from cockpit.operator.actions import answers
from cockpit.ui import editor
from cockpit.ui.dialogs import asking
from cockpit.ui.dialogs.dialog import Item, Menu
from cockpit.ui.pages.page import Page
from cockpit.workspace.workspace import Workspace


class TaskPage(Page):
    obstacles: list[str] = []  # the selected task's failing checks, which could be bypassed

    @property
    def subject(self) -> tuple[Workspace, str] | None:
        raise NotImplementedError

    def after_change(self) -> Callable[[], None]:
        """Returns what to call once an edit or a bypass of the selected task has succeeded."""
        return lambda: None

    def cannot_task_fires(self) -> str | None:
        if self.subject is None:
            return "no task is selected"
        return None if self.subject[0].root == self.cockpit.ws.root else "go into its project first"

    async def do_task_fires(self) -> None:
        assert self.subject
        await self.cockpit.show("fires", self.subject[1])

    def cannot_edit(self) -> str | None:
        return None if self.subject else "no task is selected"

    def do_edit(self) -> None:
        assert self.subject
        editor.edit_task(self.cockpit, *self.subject, self.after_change())

    def cannot_bypass(self) -> str | None:
        return None if self.subject and self.obstacles else "no failing check stands in this task's way"

    async def do_bypass(self) -> None:
        assert self.subject
        (ws, task), done = self.subject, self.after_change()

        async def ask_why(check: str) -> None:
            title = f"Bypass {check} for {task}"
            about = "It is left out of the verdict on this one candidate. Your reason is kept in the receipt."

            def bypass(ws: Workspace, why: str) -> str:
                return answers.bypass(ws, task, check, why)

            await asking.text_to_act_on(self.cockpit, title, about, bypass, done=done, ws=ws)

        if len(self.obstacles) == 1:
            await ask_why(self.obstacles[0])
        else:
            items = [Item(check, partial(ask_why, check)) for check in self.obstacles]
            await self.cockpit.push_screen(Menu(f"Bypass which check for {task}?", items))
