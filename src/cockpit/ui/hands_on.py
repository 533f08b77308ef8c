"""Gives the terminal to an editor, a shell or an agent's own program, for work on one task."""

import subprocess
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import click

from cockpit.config.reading import read_file
from cockpit.model.errors import Refused
from cockpit.model.hashes import sha256
from cockpit.model.text import safe
from cockpit.operator.actions import backlog, hands_on
from cockpit.supervisor.launch import cockpit_command
from cockpit.ui import terminal
from cockpit.ui.base_app import BaseApp
from cockpit.ui.workers import EXPECTED
from cockpit.workspace.trail import Telling
from cockpit.workspace.workspace import Workspace


class Place(NamedTuple):
    commit: str
    path: str
    line: int


class _Draft(NamedTuple):
    """A file for the editor. It stays on disk until cockpit has accepted the edit."""

    path: Path
    original: bytes
    save: Callable[[Workspace], str]
    line: int = 0


def edit_task(app: BaseApp, ws: Workspace, task: str, done: Callable[[], None]) -> None:
    def draft(ws: Workspace) -> _Draft:
        shown = backlog.editable(ws, task)
        path = backlog.draft(ws, task, shown)
        return _Draft(path, shown.text.encode(), lambda ws: backlog.edit(ws, task, read_file(path), shown))

    _edit(app, ws, draft, done)


def edit_file(app: BaseApp, ws: Workspace, task: str, place: Place, done: Callable[[], None]) -> None:
    """The editor gets a copy of the one file. In a checkout, it might run the project's plug-ins outside the box."""

    def draft(ws: Workspace) -> _Draft:
        path = (
            ws.state_dir
            / "drafts"
            / f"{task}-{sha256(place.commit + place.path)[:6]}-{PurePosixPath(place.path).name}"
        )

        def save(ws: Workspace) -> str:
            return hands_on.keep_file(ws, task, place.commit, place.path, path.read_bytes())

        return _Draft(path, hands_on.file_text(ws, place.commit, place.path), save, place.line)

    _edit(app, ws, draft, done)


def _edit(
    app: BaseApp, ws: Workspace, make_draft: Callable[[Workspace], _Draft], done: Callable[[], None]
) -> None:
    def write(ws: Workspace) -> _Draft:
        draft = make_draft(ws)
        if not draft.path.exists():
            draft.path.parent.mkdir(exist_ok=True)
            draft.path.write_bytes(draft.original)
        return draft

    def edit(draft: _Draft) -> None:
        path, changed = draft.path, list[bool]()

        def save(ws: Workspace) -> str:
            said = "nothing has changed"
            if path.read_bytes() != draft.original:
                said = draft.save(ws)
                changed.append(True)
            path.unlink()
            return said

        def failed(why: str) -> None:
            kept = f"your text is kept in {path}, and {app.key('edit')} opens it again"
            app.fail(why if str(path) in why else f"{why}; {kept}")

        if app.screen.is_modal:  # The operator has opened a dialog in the meantime.
            app.say("")
            return
        try:
            terminal.edit(app, path, draft.line)
        except Refused as error:
            failed(str(error))
        else:
            app.act("saving", save, done=lambda: done() if changed else None, failed=failed, ws=ws)

    app.say("opening the editor", "muted")
    app.read("editor", write, edit, ws=ws)


def shell(app: BaseApp, ws: Workspace, task: str) -> None:
    def ask(question: str) -> bool:
        with suppress(click.Abort):
            return click.confirm(safe(question))
        return False

    def visit() -> str:
        with closing(ws.for_another_thread()) as own:
            return hands_on.open_task(own, task, [], Telling(lambda text: print(safe(text))), ask=ask).said

    try:
        app.say(terminal.handed_over(app, visit))
    except EXPECTED as error:
        app.fail(str(error))


def take_over(app: BaseApp, ws: Workspace, task: str) -> None:
    """A takeover is a fire, and each fire is a process of its own."""

    def run() -> int:
        if status := subprocess.run([*cockpit_command(ws), "task", "takeover", task]).returncode:
            click.pause("Press a key to go back to the screen.")
        return status

    if not terminal.handed_over(app, run):
        app.say(f"{task} is handed back")
