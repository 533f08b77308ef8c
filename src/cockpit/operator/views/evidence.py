"""All that is needed to judge a decision, a task or a fire, as titled pieces of text."""

from typing import Literal, NamedTuple

from cockpit.git import diffs
from cockpit.model.clock import short_stamp
from cockpit.model.effects import BuildPlan
from cockpit.model.records import Candidate, Decision, Fire, Plan, Row, Task
from cockpit.model.text import count, dollars, duration
from cockpit.tasks import describe
from cockpit.tasks.autonomy import levels
from cockpit.tasks.queue import Queue
from cockpit.workspace.workspace import Workspace


class Section(NamedTuple):
    """`text` is untrusted, so pass it through `model.text.safe` before showing it."""

    title: str
    text: str
    form: Literal["text", "toml", "diff", "receipt"] = "text"


def of_decision(ws: Workspace, decision: Decision) -> list[Section]:
    sections = [Section("Approving means", decision.proposal), Section("Why", decision.detail)]
    sections += [Section(f"Row {row.id}: {row.proposal.title}", row_text(row)) for row in decision.rows]
    if decision.task:
        task = ws.ledger.tasks.get(decision.task)
        if isinstance(decision.effect, BuildPlan):
            sections += [Section("Task", task.text), *_plan(ws, ws.ledger.plans.get(decision.effect.plan))]
        else:
            paths = levels.unproven(ws, task) if decision.kind == "ship" else []
            sections.append(Section("It changes a check, or source outside every layer", "\n".join(paths)))
            sections += _latest_work(ws, task, only_what_is_new=decision.kind == "ship")
    return [section for section in sections if section.text.strip()]


def of_task(ws: Workspace, task: Task) -> list[Section]:
    facts = [f"{task.id} is {task.state}; origin: {task.origin}; runs used: {task.tally.runs}"]
    chosen = {"agent": task.agent, "model": task.model, "cost of a fire": task.cost and dollars(task.cost)}
    facts += ["a quick task"] if task.quick else []
    facts += [f"{name}: {value}" for name, value in chosen.items() if value]
    if task.after:
        facts.append(f"after: {', '.join(task.after)}")
    if waits := Queue(ws).waits_for(task):
        facts.append(f"waiting: {waits}")
    moves = ws.ledger.moves.where(task=task.id, last=100)
    has_next_run = task.state in ("queued", "planning", "ready", "building", "parked")
    sections = [
        Section("Task", task.text),
        Section("State", "\n".join(facts)),
        Section("For the next run", task.feedback if has_next_run else ""),
        Section("Steps from rejections", "\n".join(f"{step.label}: {step.command}" for step in task.ratchet)),
        Section("History", "\n".join(f"{short_stamp(move.at)}  {move.state}: {move.why}" for move in moves)),
        *_latest_work(ws, task),
    ]
    return [section for section in sections if section.text.strip()]


def of_fire(fire: Fire) -> list[Section]:
    facts = [
        f"{fire.id}: {fire.loop} {fire.stage} {fire.task or ''}".rstrip(),
        f"started {short_stamp(fire.at)}",
        f"{fire.verdict}: {fire.reason}" if fire.verdict else f"running: {fire.doing}",
    ]
    if fire.stop:
        facts.append(f"stopped as {fire.stop}")
    if fire.agent:
        facts.append(f"agent: {fire.agent}; model: {fire.model or 'the agent’s own'}, for {fire.model_why}")
        facts.append(f"spent: {spent_line(fire)}")
    signals = "\n".join(f"{signal}: {evidence}" for signal, evidence in fire.signals.items())
    sections = [
        Section("Fire", "\n".join(facts)),
        Section("Thrash signals", signals),
        Section("Audit trail", "\n".join(fire.trail)),
    ]
    return [section for section in sections if section.text]


def spent_line(fire: Fire) -> str:
    spent = fire.spent
    money = dollars(spent.cost, spent.estimated)
    if fire.subscription:
        money += " API-equivalent"
    elif spent.cost is None:
        money += " cost"
    used = (count(spent.turns, "turn"), count(spent.tokens, "token"), duration(spent.seconds))
    return ", ".join((*used, count(spent.side_effects, "side effect"), money))


def row_text(row: Row) -> str:
    proposal = row.proposal
    kept_in = f"the pack of {proposal.target}" if proposal.target else "the memory"
    does = {
        "task": "Adds a task.",
        "drop": f"Drops {proposal.target}.",
        "check": f"Adds the check {proposal.target}, if it passes the gate, with no further question: {proposal.text}",
        "prompt": f"Offers a commit that adds to the {proposal.target}'s prompt: {proposal.text}",
        "note": f"Offers a commit that adds to {kept_in}: {proposal.text}",
        "leave": "Changes nothing.",
        "part": proposal.text,
    }
    return f"{does[proposal.kind]}\n{proposal.evidence}".strip()


def _latest_work(ws: Workspace, task: Task, *, only_what_is_new: bool = False) -> list[Section]:
    if task.plan and task.candidate:
        return _candidate(
            ws, ws.ledger.plans.get(task.plan), ws.ledger.candidates.get(task.candidate), only_what_is_new
        )
    if task.plan:
        return _plan(ws, ws.ledger.plans.get(task.plan))
    if task.contract:
        return [Section("Contract", describe.contract_toml(task.contract, task.contract.files), "toml")]
    return []


def _plan(ws: Workspace, plan: Plan) -> list[Section]:
    steps = "\n".join(describe.result_line("step", step) for step in plan.steps)
    return [
        Section(f"Contract, revision {plan.revision}", describe.contract_toml(plan.contract), "toml"),
        Section("The steps on the trunk today", steps, "receipt"),
        Section("Acceptance tests", _diff(ws, plan.tests.base, plan.tests.commit), "diff"),
    ]


def _candidate(ws: Workspace, plan: Plan, candidate: Candidate, only_what_is_new: bool) -> list[Section]:
    receipt = describe.receipt_text(candidate, plan, candidate.landed_with or candidate.approval)
    diff = Section("Diff", _diff(ws, candidate.parent, candidate.commit), "diff")
    if only_what_is_new and (resolution := candidate.resolution) and resolution.was_approved:
        title = (
            f"The conflict's resolution; you approved the rest, which `cockpit task show {plan.task}` shows"
        )
        diff = Section(title, _diff(ws, resolution.edits.base, resolution.edits.commit), "diff")
    return [
        Section("Receipt", receipt, "receipt"),
        Section("Contract", describe.contract_toml(plan.contract), "toml"),
        diff,
    ]


def _diff(ws: Workspace, old: str, new: str) -> str:
    if not (ws.git.resolve(old) and ws.git.resolve(new)):
        return "These commits are no longer in the repository."
    return ws.redactor.text(diffs.patch(ws.git, old, new))
