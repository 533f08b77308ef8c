"""Gathers the digest's contents for a workspace and, if it is a hub, for each of its projects."""

from collections.abc import Callable
from contextlib import closing

from msgspec import Struct

from cockpit.forge.strategies import choosing
from cockpit.hub import export, membership
from cockpit.ledger.facts import Fact
from cockpit.model import words
from cockpit.model.clock import DAY
from cockpit.model.effects import BuildPlan, Ship
from cockpit.model.records import Decision, Task
from cockpit.model.text import count, one_line
from cockpit.rules.metrics import shown
from cockpit.rules.totals import total
from cockpit.tasks import backlog, controls, decisions
from cockpit.tasks.autonomy import levels
from cockpit.tasks.budget import spending
from cockpit.tasks.landing import gate
from cockpit.workspace.workspace import Workspace

JOBS = ("checks", "sweep", "dream")
DREAM = "dream"  # The key of the monthly task that rewrites the hub's memory.
SHOWN = 10  # The most items in one list of the digest, such as parked tasks. The rest are only counted.


class Pending(Struct):
    """An open decision, as a numbered line of the digest."""

    project: str
    path: str
    decision: Decision
    alone: bool  # Whether `digest go` skips this decision, because the operator must read its evidence.
    number: int = 0


class ProjectNews(Struct):
    name: str
    level: int | None = None  # The autonomy level, or None if the project could not be read.
    gates: list[str] = []  # For programs: the line of `cockpit gate` for each task that has a candidate.
    under_way: list[str] = []  # The same tasks, in words for people.
    shipped: list[str] = []
    failed: list[str] = []
    blockers: list[str] = []
    spend: str = ""
    movement: list[str] = []
    concerns: list[str] = []  # The evaluator's concerns about shipped tasks that nobody approved.


class Digest(Struct):
    path: str  # The workspace in which to run `cockpit digest go`.
    at: float
    since: float
    hash: str  # A hash of the decisions that `digest go` approves.
    asks: list[Pending]
    projects: list[ProjectNews]

    @property
    def has_news(self) -> bool:
        said = (
            part.gates or part.failed or part.blockers or part.spend or part.movement
            for part in self.projects
        )
        return bool(self.asks) or any(said)


TROUBLES = Fact("troubles", list[str])  # The problems that the last fire of each of `JOBS` found.
WRITTEN_AT = Fact("digest-at", float)


def gather(ws: Workspace) -> Digest:
    """Collects a digest of the last day, or of the time since the last digest if that is longer."""
    since = min(ws.clock() - DAY, WRITTEN_AT.get(ws.ledger) or ws.clock())
    return _across_projects(ws, since, lambda project, name: _summary(project, name, since))


def only_decisions(ws: Workspace) -> Digest:
    """Returns the same decisions and hash as `gather`, and spares the work of collecting the news."""
    return _across_projects(ws, ws.clock(), lambda _, name: ProjectNews(name))


def _across_projects(ws: Workspace, since: float, news: Callable[[Workspace, str], ProjectNews]) -> Digest:
    parts, asks = [news(ws, ws.root.name)], _pending(ws, ws.root.name)
    for member in membership.members(ws):
        try:
            with closing(membership.open_at(member.path, ws.clock)) as project:
                part, more = news(project, member.name), _pending(project, member.name)
        except membership.BROKEN as error:
            problem = f"it cannot be read: {one_line(str(error), 300)}"
            part, more = ProjectNews(member.name, blockers=[problem]), []
        parts.append(part)
        asks += more
    asks.sort(key=lambda ask: (ask.alone, ask.decision.at))
    for number, ask in enumerate(asks, 1):
        ask.number = number
    answerable = [(ask.path, ask.decision.id, ask.decision.hash) for ask in asks if not ask.alone]
    return Digest(str(ws.root), ws.clock(), since, decisions.short_hash(ws, answerable), asks, parts)


def movement(ws: Workspace, since: float) -> list[str]:
    shipped = len(ws.ledger.tasks.shipped_since(since))
    lines = [f"{count(shipped, 'task')} shipped"] if shipped else []
    rows = ws.ledger.matrix.since(since)
    for name in rows[-1].cells if rows else ():
        values = [row.cells[name] for row in rows if name in row.cells]
        if values[0] != values[-1]:
            lines.append(f"{name} {shown(values[0])} → {shown(values[-1])}")
    return lines


def _pending(ws: Workspace, name: str) -> list[Pending]:
    return [Pending(name, str(ws.root), one, _must_be_read(ws, one)) for one in decisions.waiting(ws)]


def _must_be_read(ws: Workspace, decision: Decision) -> bool:
    """Whether a decision is too risky to approve from its one line in the digest."""
    if isinstance(decision.effect, BuildPlan):
        # A plan is risky if it unlocks protected files, carries a warning, or comes from a stranger's issue.
        unlocks = ws.ledger.plans.get(decision.effect.plan).contract.unlocks
        return bool(unlocks or decision.detail) or ws.ledger.tasks.get(decision.task).origin == "issue"
    if not isinstance(decision.effect, Ship):
        return decision.kind == "bypass"
    task, candidate = ws.ledger.tasks.get(decision.task), ws.ledger.candidates.get(decision.effect.candidate)
    flagged = candidate.receipt and candidate.receipt.flags
    concerns = candidate.review and candidate.review.concerns
    return bool(task.key == DREAM or flagged or concerns or levels.unproven(ws, task))


def _summary(ws: Workspace, name: str, since: float) -> ProjectNews:
    tasks = backlog.open_tasks(ws)
    spent = total([fire for fire in ws.ledger.fires.runs_from_day_of(since) if fire.at > since])
    blockers = [f"the loops are {paused}"] if tasks and (paused := controls.paused(ws)) else []
    blockers += filter(None, [spending.hold(ws, "implementer") if tasks else None, export.notice(ws)])
    stuck = {
        task.id: task
        for task in (*backlog.failed_since(ws, since), *tasks)
        if task.state in ("parked", "reverted")
    }
    asked = {decision.task for decision in decisions.waiting(ws)}
    return ProjectNews(
        name,
        levels.level(ws),
        gates=_capped([gate.line(ws, task, choosing.strategy(ws))[1] for task in tasks if task.candidate]),
        under_way=_capped(
            [
                _under_way(ws, task, task.id in asked)
                for task in tasks
                if task.candidate and task.id not in stuck
            ]
        ),
        shipped=_capped([f"{task.id} {task.title}" for task in ws.ledger.tasks.shipped_since(since)]),
        failed=_capped([_failure(ws, task) for task in stuck.values()]),
        blockers=[*blockers, *_from_jobs(ws, since)],
        spend=f"{spent.money} in {count(spent.runs, 'run')}, {spent.tokens:,} tokens" if spent.runs else "",
        movement=movement(ws, since),
        concerns=_capped(_unread_concerns(ws, since)),
    )


def _under_way(ws: Workspace, task: Task, is_asked: bool) -> str:
    stage = words.stage(task, is_asked=is_asked)
    unmet = (
        choosing.strategy(ws).unmet(ws.ledger.candidates.get(task.candidate)) if stage == "landing" else []
    )
    return f"{task.id} {one_line(task.title, 80)}: {'; '.join([stage, *unmet])}"


def _failure(ws: Workspace, task: Task) -> str:
    last = ws.ledger.moves.last(task=task.id, state=task.state)
    return f"{task.id} {one_line(task.title, 80)}: {words.state(task.state)}" + (
        f" ({last.why})" if last else ""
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
        # The `reason` of a failed `checks` fire only repeats the lines in `troubles`, so it is left out.
        said = troubles if job == "checks" and troubles else [*failed, *_capped(troubles)]
        lines += [f"{job}: {line}" for line in said]
    return lines


def _capped(lines: list[str]) -> list[str]:
    return lines if len(lines) <= SHOWN else [*lines[:SHOWN], f"and {len(lines) - SHOWN} more"]
