"""The ways to put work on the backlog. Each asks for words, and calls what its command calls."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from cockpit.model.records import Task
from cockpit.model.text import count
from cockpit.operator.actions import backlog, submitting
from cockpit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cockpit.ui.app import Cockpit

OUTCOME = "Say what should be true when it is done."
PATH = "Give its path, in full or from the top of the repository."


async def task(app: "Cockpit") -> None:
    about = f"{OUTCOME} It is planned before anything is built."
    await _ask(app, "New task", about, lambda ws, text: f"{backlog.add(ws, text).id} is added")


async def task_after(app: "Cockpit", earlier: Task) -> None:
    await _ask(
        app,
        f"New task after {earlier.id}: {earlier.title}",
        f"{OUTCOME} It is planned once {earlier.id} has shipped.",
        lambda ws, text: f"{backlog.add(ws, text, [earlier.id]).id} is added, after {earlier.id}",
    )


async def milestone(app: "Cockpit") -> None:
    about = f"{OUTCOME} It is split into ordered tasks, which you approve once."
    await _ask(app, "New milestone", about, lambda ws, text: f"{backlog.add_milestone(ws, text).id} is added")


async def contract(app: "Cockpit") -> None:
    await _ask(
        app,
        "Add a ready contract",
        f"A TOML file with an objective and its [[verify]] steps. It needs no planning. {PATH}",
        lambda ws, path: f"{backlog.add_contract(ws, _file(ws, path)).id} is added",
        one_line=True,
    )


async def checklist(app: "Cockpit") -> None:
    def add(ws: Workspace, path: str) -> str:
        added, known = backlog.import_checklist(ws, _file(ws, path))
        return f"{count(len(added), 'task')} added" + f", {known} there already" * bool(known)

    about = f"A Markdown file. Each line that starts with `- [ ]` becomes a task, once. {PATH}"
    await _ask(app, "Import a checklist", about, add, one_line=True)


async def branch(app: "Cockpit") -> None:
    await _ask(
        app,
        "Submit a branch",
        "Give the name of a branch of your own. It goes through the checks and the reviewer, "
        "and lands as one commit.",
        lambda ws, name: f"{name} is submitted as {submitting.submit(ws, name).id}",
        one_line=True,
    )


async def _ask(
    app: "Cockpit", title: str, about: str, add: Callable[[Workspace, str], str], *, one_line: bool = False
) -> None:
    start = "" if app.glance.status.supervisor else f"; press {app.key('start')} to start the loops"
    await app.write(title, about, lambda ws, text: add(ws, text) + start, one_line=one_line)


def _file(ws: Workspace, path: str) -> Path:
    return ws.root / os.path.expanduser(path)  # unlike Path's, it leaves an unknown ~name as it is
