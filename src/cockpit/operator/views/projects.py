"""A summary of each project of a hub."""

from contextlib import closing, suppress

from msgspec import Struct

from cockpit.digest import contents
from cockpit.hub import export, membership
from cockpit.hub.membership import BROKEN, Member
from cockpit.model.clock import DAY, Clock, system_clock
from cockpit.model.errors import Refused
from cockpit.model.records import Decision
from cockpit.model.text import one_line
from cockpit.operator.views import status
from cockpit.rules.totals import Total, total
from cockpit.tasks import controls, decisions
from cockpit.tasks.autonomy import levels
from cockpit.workspace.workspace import Workspace

MOVEMENT = 7 * DAY


class Project(Struct):
    """A project's summary. Its strings are untrusted, so pass them through `model.text.safe` before showing them."""

    name: str
    path: str
    problem: str = ""  # why the project cannot be read, in which case the fields below stay empty
    level: int | None = None
    supervisor: bool = False
    paused: str | None = None
    loops: list[status.LoopStatus] = []
    today: Total | None = None
    movement: list[str] = []  # how many tasks shipped and which metrics changed in the last week
    decisions: list[Decision] = []
    export: str = ""  # what is wrong with the project's copy of the hub's export, if anything

    @property
    def state(self) -> str:
        if self.problem:
            return "unknown"
        running = [loop.name for loop in self.loops if loop.state == "running"]
        return ", ".join(running) or self.paused or ("idle" if self.supervisor else "not started")


def listed(ws: Workspace) -> list[Member]:
    """Returns the hub and then its projects. It does not open the projects, so it is quick however many there are."""
    with suppress(Refused), membership.hub_of(ws) as hub:
        found = [membership.as_member(hub), *membership.members(hub)]
        return found if hub is ws or membership.name_in(hub, ws) else [*found, membership.as_member(ws)]
    gone = membership.hub_path(ws)
    return [*([Member(gone.name, str(gone), "")] if gone else []), membership.as_member(ws)]


def enter(member: Member, clock: Clock = system_clock) -> Workspace:
    """Opens the project's workspace, which the caller closes. Raises `Refused` if the project is broken."""
    ws = membership.open_at(member.path, clock)
    ws.running = ws.supervised()
    try:
        ws.reload()
    except BROKEN:
        ws.close()
        raise
    return ws


def load(member: Member, clock: Clock = system_clock) -> Project:
    """Returns the project's summary, with `problem` set if it is unreadable. Any thread may call this."""
    try:
        with closing(enter(member, clock)) as ws:
            return read(member, ws)
    except BROKEN as error:
        return unknown(member, error)


def read(member: Member, ws: Workspace) -> Project:
    """Raises one of `BROKEN` if the project cannot be read."""
    return Project(
        member.name,
        member.path,
        level=levels.level(ws),
        supervisor=ws.supervised(),
        paused=controls.paused(ws),
        loops=status.loops(ws),
        today=total(ws.ledger.fires.runs_today()),
        movement=contents.movement(ws, ws.clock() - MOVEMENT),
        decisions=decisions.waiting(ws),
        export=export.notice(ws),
    )


def unknown(member: Member, error: Exception) -> Project:
    return Project(member.name, member.path, one_line(str(error), 300) or "it cannot be read")
