"""Works out the autonomy level in force, from the ledger and the trunk's commit alone."""

import math
from collections import defaultdict

from msgspec import Struct

from cockpit.config.schema import CONFIG_FILE
from cockpit.ledger.tables import TaskOutcome
from cockpit.model.records import Plan, Task
from cockpit.tasks.autonomy import coverage, ladder
from cockpit.tasks.autonomy.coverage import LayerStatus
from cockpit.tasks.budget import stalls
from cockpit.tasks.shipped import trunk_watch
from cockpit.workspace.workspace import Workspace


class Standing(Struct):
    level: int  # the level in force
    means: str
    supported: int
    ceiling: int
    coverage: float
    escalation_rate: float | None  # None until a task has shipped
    tasks: int  # how many recent tasks the escalation rate is based on
    stops: int
    next_level: int | None
    needs: list[str]  # what the next level still needs
    layers: list[LayerStatus]
    stray: list[str]  # source files outside every layer


def level(ws: Workspace) -> int:
    if not ws.config.layers or not ws.config.autonomy:
        return 0
    if ws.config.autonomy == 1:  # levels 0 and 1 do not depend on the history of tasks
        return int(not coverage.survey(ws).stray)
    return standing(ws).level


def standing(ws: Workspace) -> Standing:
    surveyed, history, ceiling = coverage.survey(ws), _history(ws), ws.config.autonomy
    layers = coverage.of_layers(ws, surveyed)
    proofs = [layer.proof for layer in layers if layer.proven and layer.proof]
    held = ladder.held(history, max((proof.since for proof in proofs), default=math.inf), ws.config.levels)
    figures = ladder.Figures(len(layers), len(proofs), len(surveyed.stray), *ladder.window(history), held)
    supported = ladder.supported(figures, ws.config.levels)
    now = min(supported, ceiling)
    above = now + 1 if now < ladder.TOP else None
    needs = ladder.lacks(above, figures, ws.config.levels) if above else []
    if above and ceiling < above:
        needs.append(f"`autonomy = {above}` in cockpit.toml (now {ceiling})")
    return Standing(
        level=now,
        means=ladder.MEANS[now],
        supported=supported,
        ceiling=ceiling,
        coverage=figures.coverage,
        escalation_rate=figures.rate,
        tasks=figures.tasks,
        stops=figures.stops,
        next_level=above,
        needs=needs,
        layers=layers,
        stray=surveyed.stray,
    )


def approves_plan(ws: Workspace, task: Task, plan: Plan, earlier: Plan | None) -> int | None:
    """Returns the autonomy level that approves this plan in the operator's place, if one does."""
    # If the operator rejected the last revision or has yet to read it, they must approve the next one too.
    if task.origin in ("issue", "prepared") or (earlier and not earlier.approval):
        return None
    if CONFIG_FILE in plan.test_paths:  # a plan that edits the config could weaken the checks
        return None
    if not task.contract and ladder.asks_more(plan.contract, earlier.contract if earlier else None):
        return None
    now = level(ws)
    approvals = (one.approval for one in ws.ledger.plans.where(task=task.id))
    if now >= 2 and any(approval and approval.by == "operator" for approval in approvals):
        return now
    return now if now >= 3 and _defined_by_operator(ws, task) else None


def level_for(ws: Workspace, task: Task) -> int:
    """Returns the autonomy level for shipping this task: at most 1 if it had no plan, or has `unproven` paths."""
    now = level(ws)
    return 1 if now > 1 and (task.origin == "prepared" or task.quick or unproven(ws, task)) else now


def unproven(ws: Workspace, task: Task) -> list[str]:
    """Returns the candidate's paths that change a check or lie outside every layer, and so need the operator."""
    if ws.config.autonomy < 2 or not ws.config.layers or not task.candidate:
        return []
    return coverage.unproven_ground(ws, ws.ledger.candidates.get(task.candidate).paths)


def _defined_by_operator(ws: Workspace, task: Task) -> bool:
    """Whether the operator wrote the task. A task split off from another counts only if that one is a milestone."""
    return task.origin == "operator" and (not task.part_of or ws.ledger.tasks.get(task.part_of).milestone)


def _history(ws: Workspace) -> list[ladder.Entry]:
    """Returns the tasks and stalls by time. A split task counts once, so that splitting cannot raise the level."""
    trunk_watch.catch_up_if_free(ws)
    rows = ws.ledger.tasks.outcomes()
    milestones = {row.id for row in rows if row.milestone}
    wholes = defaultdict(list)
    for row in rows:
        wholes[row.part_of if row.part_of and row.part_of not in milestones else row.id].append(row)
    entries = [_entry(parts) for parts in wholes.values()]
    entries += [ladder.Entry(stall.at, False, 1) for stall in stalls.history(ws)]
    return sorted(entries, key=lambda entry: entry.at)


def _entry(parts: list[TaskOutcome]) -> ladder.Entry:
    ended = max(math.inf if part.ended is None else part.ended for part in parts)
    shipped = ended < math.inf and any(part.state in ("shipped", "reverted") for part in parts)
    counts = shipped and parts[0].origin in ("operator", "issue")
    reverted = any(part.reverted or part.state == "reverted" for part in parts)
    return ladder.Entry(ended, counts, sum(part.stops for part in parts), reverted)
