"""Edits a task in the operator's own editor. The draft stays on disk until cockpit has accepted the edit."""

import os
import shlex
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from textual.app import SuspendNotSupported

from cockpit.config.reading import read_file
from cockpit.operator.actions import backlog
from cockpit.ui.base_app import BaseApp
from cockpit.workspace.workspace import Workspace


class Draft(NamedTuple):
    path: Path
    shown: backlog.Editable


def edit_task(app: BaseApp, ws: Workspace, task: str, done: Callable[[], None]) -> None:
    def edit(draft: Draft) -> None:
        if app.screen.is_modal:  # The operator has opened a dialog in the meantime.
            app.say("")
            return
        kept = f"your text is kept in {draft.path}, and {app.key('edit')} opens it again"
        if status := _run_editor(app, draft.path):
            app.fail(f"the editor ended with status {status}; check $EDITOR; {kept}")
            return
        changed: list[bool] = []

        def save(ws: Workspace) -> str:
            text = read_file(draft.path)
            said = "nothing has changed"
            if text != draft.shown.text:
                said = backlog.edit(ws, task, text, draft.shown)
                changed.append(True)
            draft.path.unlink()
            return said

        def failed(why: str) -> None:
            app.fail(why if str(draft.path) in why else f"{why}; {kept}")

        app.act("saving", save, done=lambda: done() if changed else None, failed=failed, ws=ws)

    app.say("opening the editor", "muted")
    app.read("editor", lambda ws: _draft(ws, task), edit, ws=ws)


def _draft(ws: Workspace, task: str) -> Draft:
    shown = backlog.editable(ws, task)
    path = backlog.draft(ws, task, shown)
    if not path.exists():
        path.write_text(shown.text, "utf-8")
    return Draft(path, shown)


def _run_editor(app: BaseApp, path: Path) -> int:
    command = f"{os.environ.get('VISUAL') or os.environ.get('EDITOR') or 'vi'} {shlex.quote(str(path))}"
    usual = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the editor.
    try:
        with app.suspend():
            return subprocess.run(command, shell=True).returncode
    except SuspendNotSupported:  # There is no terminal to hand over to the editor.
        return subprocess.run(command, shell=True).returncode
    finally:
        signal.signal(signal.SIGINT, usual)
