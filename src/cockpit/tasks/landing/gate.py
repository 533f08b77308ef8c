"""Whether the gate is open for a task right now, and the decision that asks to ship it."""

from typing import NamedTuple

from cockpit.model.effects import Ship
from cockpit.model.evidence import Approval
from cockpit.model.records import Candidate, Decision, Plan, Task
from cockpit.rules import gate as conditions
from cockpit.rules.verdict import of_candidate
from cockpit.tasks import decisions
from cockpit.tasks.autonomy import levels
from cockpit.tasks.landing.strategy import Strategy
from cockpit.workspace.workspace import Workspace

_PROPOSALS = {
    "local": "Land it on {trunk}.",
    "push": "Land it on {trunk}, and push that to {remote}.",
    "pr": "Let GitHub's CI run it, with the repository's secrets, and merge it into {trunk} once that is green.",
}


class Gate(NamedTuple):
    plan: Plan
    candidate: Candidate
    approval: Approval | None
    unmet: list[str]


def of(ws: Workspace, task: Task) -> Gate:
    plan, candidate = ws.ledger.plans.get(task.plan), ws.ledger.candidates.get(task.candidate)
    approval = conditions.standing_approval(candidate, plan, levels.level_for(ws, task), ws.clock())
    unmet = conditions.unmet(candidate, plan, ws.tip(), approval)
    return Gate(plan, candidate, approval, unmet)


def line(ws: Workspace, task: Task, strategy: Strategy) -> tuple[bool, str]:
    """Returns whether the gate is open, and the line that `cockpit gate` prints."""
    if task.candidate is None or task.state in ("dropped", "reverted", "queued", "planning", "plan-review"):
        return False, f"{task.id} closed: no candidate; the task is {task.state}"
    gate = of(ws, task)
    name = f"{task.id} {gate.candidate.commit[:10]}"
    if task.state in ("landed", "shipped"):
        return True, f"{name} {task.state}"
    if unmet := [*gate.unmet, *strategy.unmet(gate.candidate)]:
        return False, f"{name} closed: {'; '.join(unmet)}"
    if task.state != "ship-review":
        return False, f"{name} closed: the task is {task.state}"
    assert gate.approval
    verdict = of_candidate(gate.candidate, gate.plan.contract).verdict
    return True, f"{name} open: {verdict}, approved by {gate.approval.by}"


def ask_to_ship(ws: Workspace, task: Task) -> bool:
    """Asks the operator to ship the candidate unless it is already approved. Returns whether approval is missing."""
    gate = of(ws, task)
    if gate.approval is None and not ws.ledger.decisions.count(status="open", task=task.id):
        flags = gate.candidate.receipt.flags if gate.candidate.receipt else []
        title = gate.plan.contract.objective
        title = f"{title[:60]} (look closely: {flags[0]})" if flags else title
        if not flags and gate.candidate.resolution and gate.candidate.resolution.was_approved:
            title = f"{title[:100]} (only a conflict was resolved)"
        concerns = gate.candidate.review.concerns if gate.candidate.review else []
        decision = Decision("ship", title, Ship(gate.candidate.id), gate.candidate.hash, task.id)
        decision.detail = "\n".join([*flags, *(f"The evaluator's concern: {one}" for one in concerns)])
        decision.proposal = _PROPOSALS[ws.config.land].format(trunk=ws.trunk, remote=ws.config.remote)
        decisions.ask(ws, decision)
    return gate.approval is None
