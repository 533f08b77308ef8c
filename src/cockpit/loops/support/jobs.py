"""Code shared by the three loops that are called jobs: the daily checks, the weekly sweep and the monthly dream."""

from cockpit.digest import contents
from cockpit.ledger.facts import Fact
from cockpit.loops.support.running_fire import RunningFire
from cockpit.tasks.budget import spending
from cockpit.workspace.workspace import Workspace

_OWED = Fact("owed", bool)  # for each job: true if its run was put off, so it must fire again when it can


def owed(ws: Workspace, name: str) -> bool:
    return bool(_OWED.of(name).get(ws.ledger))


def has_work(ws: Workspace, name: str) -> bool:
    """Whether the job was put off, say by a daily spending limit, and can now run ahead of its schedule."""
    return owed(ws, name) and not spending.hold(ws, name)


def put_off(fire: RunningFire) -> str | None:
    """Returns why no run can start now, or None. If none can, marks the job to fire again as soon as one can."""
    if hold := spending.hold(fire.ws, fire.loop):
        _OWED.of(fire.loop).set(fire.ws.ledger, True)
    return hold


def begin(fire: RunningFire) -> None:
    _OWED.of(fire.loop).forget(fire.ws.ledger)
    contents.TROUBLES.of(fire.loop).forget(fire.ws.ledger)


def report(fire: RunningFire, troubles: list[str]) -> None:
    for trouble in troubles:
        fire.note(fire.loop, trouble)
    contents.TROUBLES.of(fire.loop).set(fire.ws.ledger, troubles)
