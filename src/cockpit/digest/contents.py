"""What one day's page has to say, about a workspace and, if it is a hub, each of its projects."""

from contextlib import closing

from msgspec import Struct

from cockpit.forge.strategies import choosing
from cockpit.hub import export, membership
from cockpit.ledger.facts import Fact
from cockpit.model.clock import DAY
from cockpit.model.effects import BuildPlan, Ship
from cockpit.model.records import Decision
from cockpit.model.text import count, one_line
from cockpit.rules.metrics import shown
from cockpit.rules.totals import total
from cockpit.tasks import backlog, controls, decisions
from cockpit.tasks.autonomy import levels
from cockpit.tasks.budget import spending
from cockpit.tasks.landing import gate
from cockpit.workspace.workspace import Workspace

JOBS = ("checks", "sweep", "dream")
DREAM = "dream"  # the key of the task that carries a rewrite of the memory
SHOWN = 10  # lines of one kind; the rest are counted


class Ask(Struct):
    """An open decision, as a row of the page."""

    project: str
    path: str
    decision: Decision
    alone: bool  # its evidence has to be read, so "go" does not answer it
    number: int = 0


class Part(Struct):
    """One project's share of the page."""

    name: str
    level: int | None = None  # None: the project could not be read
    gates: list[str] = []
    blockers: list[str] = []
    spend: str = ""
    movement: list[str] = []
    concerns: list[str] = []  # the evaluator's, about what shipped without a look from the operator


class Digest(Struct):
    path: str  # of the workspace in which it is answered
    at: float
    since: float
    hash: str  # of the decisions that "go" answers
    asks: list[Ask]
    projects: list[Part]

    @property
    def has_news(self) -> bool:
        said = (part.gates or part.blockers or part.spend or part.movement for part in self.projects)
        return bool(self.asks) or any(said)


TROUBLES = Fact("troubles", list[str])  # for each job: what its last fire found wrong
WRITTEN_AT = Fact("digest-at", float)  # when the last page was written


def gather(ws: Workspace) -> Digest:
    """It covers the last day, or all since the last page if that is longer ago."""
    now = ws.clock()
    since = min(now - DAY, WRITTEN_AT.get(ws.ledger) or now)
    parts, asks = [_part(ws, ws.root.name, since)], _asks(ws, ws.root.name)
    for member in membership.members(ws):
        try:
            with closing(membership.open_at(member.path, ws.clock)) as project:
                part, more = _part(project, member.name, since), _asks(project, member.name)
        except membership.BROKEN as error:
            part, more = Part(member.name, blockers=[f"it cannot be read: {one_line(str(error), 300)}"]), []
        parts.append(part)
        asks += more
    asks.sort(key=lambda ask: (ask.alone, ask.decision.at))
    for number, ask in enumerate(asks, 1):
        ask.number = number
    answerable = [(ask.path, ask.decision.id, ask.decision.hash) for ask in asks if not ask.alone]
    return Digest(str(ws.root), now, since, decisions.short_hash(ws, answerable), asks, parts)


def movement(ws: Workspace, since: float) -> list[str]:
    """How many tasks shipped, and each column of the matrix that differs from what it was then."""
    shipped = len(ws.ledger.tasks.shipped_since(since))
    lines = [f"{count(shipped, 'task')} shipped"] * bool(shipped)
    rows = ws.ledger.matrix.since(since)
    for name in rows[-1].cells if rows else ():
        values = [row.cells[name] for row in rows if name in row.cells]
        if values[0] != values[-1]:
            lines.append(f"{name} {shown(values[0])} → {shown(values[-1])}")
    return lines


def _asks(ws: Workspace, name: str) -> list[Ask]:
    return [Ask(name, str(ws.root), one, _must_be_read(ws, one)) for one in decisions.waiting(ws)]


def _must_be_read(ws: Workspace, decision: Decision) -> bool:
    """No line on a page can stand for a bypass, a flagged change, or a rewrite of what every run is told."""
    if isinstance(
        decision.effect, BuildPlan
    ):  # or for a stranger's request, or a contract that opens what judges it
        unlocks = ws.ledger.plans.get(decision.effect.plan).contract.unlocks
        return bool(unlocks or decision.detail) or ws.ledger.tasks.get(decision.task).origin == "issue"
    if not isinstance(decision.effect, Ship):
        return decision.kind == "bypass"
    task, candidate = ws.ledger.tasks.get(decision.task), ws.ledger.candidates.get(decision.effect.candidate)
    needs_a_look = (candidate.receipt and candidate.receipt.flags) or (
        candidate.review and candidate.review.concerns
    )
    return bool(task.key == DREAM or needs_a_look or levels.unproven(ws, task))


def _part(ws: Workspace, name: str, since: float) -> Part:
    tasks = backlog.open_tasks(ws)
    spent = total([fire for fire in ws.ledger.fires.runs_from_day_of(since) if fire.at > since])
    blockers = [f"the loops are {paused}" for paused in [controls.paused(ws)] if paused and tasks]
    blockers += filter(None, [spending.hold(ws, "implementer") if tasks else None, export.notice(ws)])
    blockers += _some([f"{task.id} is parked: {task.title}" for task in tasks if task.state == "parked"])
    return Part(
        name,
        levels.level(ws),
        gates=_some([gate.line(ws, task, choosing.strategy(ws))[1] for task in tasks if task.candidate]),
        blockers=[*blockers, *_from_jobs(ws, since)],
        spend=f"{spent.money} in {count(spent.runs, 'run')}, {spent.tokens:,} tokens" * bool(spent.runs),
        movement=movement(ws, since),
        concerns=_some(_unread_concerns(ws, since)),
    )


def _unread_concerns(ws: Workspace, since: float) -> list[str]:
    lines = []
    for task in ws.ledger.tasks.shipped_since(since):
        candidate = ws.ledger.candidates.get(task.candidate) if task.candidate else None
        if candidate and candidate.review and not candidate.approval:
            lines += [f"{task.id} has shipped: {concern}" for concern in candidate.review.concerns]
    return lines


def _from_jobs(ws: Workspace, since: float) -> list[str]:
    lines = []
    for job in JOBS:
        fires = ws.ledger.fires.ended_since(job, since)
        troubles = (TROUBLES.of(job).get(ws.ledger) or []) if fires else []
        failed = [fire.reason for fire in fires if fire.stop or fire.verdict == "unknown"][-1:]
        # The daily checks' troubles are the whole of their reason.
        said = troubles if job == "checks" and troubles else [*failed, *_some(troubles)]
        lines += [f"{job}: {line}" for line in said]
    return lines


def _some(lines: list[str]) -> list[str]:
    return lines if len(lines) <= SHOWN else [*lines[:SHOWN], f"and {len(lines) - SHOWN} more"]
