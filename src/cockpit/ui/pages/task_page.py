"""The base class of pages on which one task is selected, and can be edited or granted a bypass."""

import os
import shlex
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from cockpit.config.reading import read_file
from cockpit.operator.actions import answers, backlog
from cockpit.ui import terminal
from cockpit.ui.base_app import BaseApp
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

    def do_edit(self) -> None:
        """Opens the task in the operator's own editor. The draft stays on disk until cockpit has accepted the edit."""
        assert self.subject
        app, (ws, task), done = self.cockpit, self.subject, self.after_change()

        def edit(draft: tuple[Path, backlog.Editable]) -> None:
            path, shown = draft
            if app.screen.is_modal:  # The operator has opened a dialog in the meantime.
                app.say("")
                return
            kept = f"your text is kept in {path}, and {app.key('edit')} opens it again"
            if status := _run_editor(app, path):
                app.fail(f"the editor ended with status {status}; check $EDITOR; {kept}")
                return
            changed: list[bool] = []

            def save(ws: Workspace) -> str:
                text = read_file(path)
                said = "nothing has changed"
                if text != shown.text:
                    said = backlog.edit(ws, task, text, shown)
                    changed.append(True)
                path.unlink()
                return said

            def failed(why: str) -> None:
                app.fail(why if str(path) in why else f"{why}; {kept}")

            app.act("saving", save, done=lambda: done() if changed else None, failed=failed, ws=ws)

        app.say("opening the editor", "muted")
        app.read("editor", lambda ws: _draft(ws, task), edit, ws=ws)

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


def _draft(ws: Workspace, task: str) -> tuple[Path, backlog.Editable]:
    shown = backlog.editable(ws, task)
    path = backlog.draft(ws, task, shown)
    if not path.exists():
        path.write_text(shown.text, "utf-8")
    return path, shown


def _run_editor(app: BaseApp, path: Path) -> int:
    command = f"{os.environ.get('VISUAL') or os.environ.get('EDITOR') or 'vi'} {shlex.quote(str(path))}"
    return terminal.handed_over(app, lambda: subprocess.run(command, shell=True).returncode)
