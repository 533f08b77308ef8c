"""Turns labelled GitHub issues into tasks, and closes each issue once its tasks have shipped."""

from urllib.parse import quote

from cockpit.forge.connection import connect
from cockpit.forge.github.replies import Issue
from cockpit.forge.records import RemoteError
from cockpit.ledger.facts import Fact
from cockpit.model import limits
from cockpit.model.records import OPEN, Task
from cockpit.model.text import one_line, safe, trim
from cockpit.tasks import backlog
from cockpit.tasks.moves import editing
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

EVERY = 600.0  # The issues are read again after this many seconds.
GONE = (404, 410)

_READ_AT = Fact("issues-seen", float)
_SETTLED = Fact("settled", bool)  # Set under an issue's key once cockpit has finished with the issue.


def number_of(task: Task) -> int | None:
    number = (task.key or "").removeprefix("issue:")
    return int(number) if task.origin == "issue" and number.isdecimal() else None


def reading_is_due(ws: Workspace) -> bool:
    return bool(ws.config.github.label) and not 0 <= ws.clock() - (_READ_AT.get(ws.ledger) or 0) < EVERY


def take_in(ws: Workspace, trail: Trail) -> None:
    """Makes a task of each new issue. Its text is copied once, so a stranger's later edit changes nothing."""
    label = quote(ws.config.github.label or "", safe="")
    with connect(ws) as github:
        listed = github.every(f"issues?state=open&labels={label}&sort=created&direction=asc", Issue)
    wanted = {f"issue:{issue.number}": issue for issue in listed if issue.pull_request is None}
    with ws.ledger.transaction():
        for key, issue in wanted.items():
            if not backlog.known(ws, key):
                task = backlog.add(ws, _text(issue), origin="issue", key=key)
                trail.note("issue", f"#{issue.number} is now {task.id}")
        for found in ws.ledger.tasks.where(origin="issue", state="queued"):
            if number_of(found) and found.key not in wanted and not (found.plan or found.part_of):
                with editing(ws, found.id) as task:
                    backlog.drop(ws, task, f"#{number_of(task)} was closed, or lost its label")
                    task.key = None  # The issue becomes a new task if it is reopened or labelled again.
        _READ_AT.set(ws.ledger, ws.clock())


def finished(ws: Workspace) -> list[Task]:
    """Returns one shipped task for each issue that is still to be closed and has no open task left."""
    unsettled = ws.ledger.tasks.shipped_for_issues(list(_SETTLED.each(ws.ledger)))
    shipped = {task.key: task for task in unsettled if number_of(task)}
    return [task for key, task in shipped.items() if not ws.ledger.tasks.count(key=key, state=OPEN)]


def close(ws: Workspace, shipped: Task, trail: Trail) -> None:
    """Closes the task's issue, unless a part split from the task has not shipped. All parts have the issue's key."""
    number, family = number_of(shipped), ws.ledger.tasks.where(key=shipped.key)
    split = {task.part_of for task in family}
    if all(task.state == "shipped" or task.id in split for task in family):
        try:
            with connect(ws) as github:
                github.request("PATCH", f"issues/{number}", {"state": "closed", "state_reason": "completed"})
            trail.note("issue", f"closed #{number}")
        except RemoteError as error:
            if error.status not in GONE:
                raise
    _SETTLED.of(shipped.key).set(ws.ledger, True)


def _text(issue: Issue) -> str:
    author = one_line(issue.user.login, 60) if issue.user else "a deleted account"
    body = safe(trim(issue.body or "", limits.TASK_TEXT // 2)).strip()
    parts = (one_line(issue.title, 200), body, f"(Issue {issue.number} on GitHub, by {author}.)")
    return "\n\n".join(filter(None, parts))
