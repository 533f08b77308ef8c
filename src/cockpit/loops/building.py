"""One build with its checks. The builder edits files; cockpit makes the commit and judges it."""

from cockpit.config.schema import Activity
from cockpit.loops import desk
from cockpit.loops.frame import Frame
from cockpit.loops.runs import Run
from cockpit.model.errors import Unavailable
from cockpit.model.outcome import Outcome
from cockpit.model.records import Decision, Plan, Task, Work
from cockpit.model.results import Build
from cockpit.model.spend import Stop
from cockpit.model.text import fenced, one_line
from cockpit.rules import verdict
from cockpit.rules.verdict import NO_CHECKS
from cockpit.tasks import assessment, candidates, contracts, decisions, describe, plans, receipts
from cockpit.tasks.moves import editing, move, park
from cockpit.workspace import diffs
from cockpit.workspace.workspace import Workspace

_STILL = "\n\nThis still stands:\n"
READINGS = 3  # of the real state, after a stop that nobody can name


def build(frame: Frame, task: Task, tip: str) -> Outcome:
    ws, plan = frame.ws, plans.approved(frame.ws, task)
    if task.unchecked:
        return _check(frame, task, plan)
    if overtaken := assessment.overtaken_by_trunk(ws, task, plan, tip, frame):
        return overtaken
    if not ws.config.checks:
        raise Unavailable(f"{NO_CHECKS}, and nothing lands unchecked")
    if parked := frame.out_of_runs(task):
        return parked

    activity: Activity = "hard-build" if task.tally.failed_builds >= 2 else "build"
    protection, sections = contracts.for_builder(ws.config, plan), _sections(task, plan)
    base = plans.with_tests(ws, plan, tip)
    run, work = desk.edit(
        frame, task, "builder", activity, base, protection, sections, plan.contract.side_effects
    )
    changed = ws.git.tree(work.commit) != ws.git.tree(base) and not _as_rejected(ws, task, work)
    if run.stop and not (changed and run.stop.shape in ("budget", "unknown")):
        return frame.setback(run.stopped())

    said = run.read(frame, Build) if run.result else Build()
    if not run.stop and (outcome := _without_candidate(frame, task, run, said, changed)):
        return outcome
    try:
        _make_candidate(ws, task, plan, work, tip, said)
    except diffs.Unreadable as error:
        return frame.setback(
            Stop("check-failed", str(error)), Outcome("drifting-neutral", str(error), "check-failed")
        )
    if run.stop and not _finished_anyway(frame, task, plan, run.stop):
        return frame.setback(run.stopped())
    return _check(frame, task, plan)


def _as_rejected(ws: Workspace, task: Task, work: Work) -> bool:
    """The same files may not be put to one evaluator after another, unless the operator has had a say since."""
    earlier = ws.ledger.candidates.get(task.candidate) if task.candidate and task.tally.attempts else None
    rejected = earlier and earlier.review and earlier.review.verdict == "REJECT"
    return bool(earlier and rejected and ws.git.tree(earlier.commit) == ws.git.tree(work.commit))


def _without_candidate(frame: Frame, task: Task, run: Run, said: Build, changed: bool) -> Outcome | None:
    ws, reason = frame.ws, said.reason.strip() or "it gave no reason"
    if said.contest and (step := next((step for step in task.ratchet if step.label == said.contest), None)):
        with editing(ws, task.id, "building") as task:
            park(ws, task, "ready", f"the builder contests {step.label}")
            decision = Decision(
                "question", f"{one_line(task.title, 50)}: strike the step {step.label}?", task=task.id
            )
            decision.detail = f"The evaluator's step:\n{fenced(step.command)}\nThe builder says: {reason}"
            decision.effect, decision.target, decision.proposal = "strike", step.label, "Strike the step."
            decisions.ask(ws, decision)
        return Outcome("explicitly-neutral", f"the builder contests {step.label}", "question")
    if said.status == "neutral":
        assessment.propose_drop(ws, task, f"the builder finds nothing to do: {reason}")
        return Outcome("explicitly-neutral", reason)
    if said.status == "replan":
        stop = Stop("wrong-contract", f"the builder holds the contract to be wrong: {reason}")
        return frame.setback(stop, Outcome("explicitly-neutral", stop.detail, stop.shape))
    if said.status == "escalate":
        return Outcome("explicitly-neutral", desk.put_question(ws, task, said), "question")
    if changed:
        return None
    if run.result is None and "?" in run.last_words.strip().rpartition("\n")[2]:
        return Outcome(
            "drifting-neutral", desk.put_question(ws, task, Build("escalate", run.last_words)), "question"
        )
    unanswered = task.feedback.rpartition(_STILL)[2] if task.candidate else ""
    said_last = f"Its last words: {one_line(run.last_words, 1000)}"
    stop = Stop(
        "check-failed",
        f"the builder changed no file\n{said_last}" + f"{_STILL}{unanswered}" * bool(unanswered),
    )
    return frame.setback(stop, Outcome("drifting-neutral", "the builder changed no file", stop.shape))


def _make_candidate(ws: Workspace, task: Task, plan: Plan, work: Work, tip: str, said: Build) -> None:
    candidate = candidates.draft(ws, task, plan, ws.git.tree(work.commit), tip, "implementer")
    candidate.artifacts, candidate.asks = said.artifacts, said.bypass
    with editing(ws, task.id, "building") as task:
        candidates.adopt(ws, task, candidate)


def _finished_anyway(frame: Frame, task: Task, plan: Plan, stop: Stop) -> bool:
    """Work that passes its checks is a success, even if the run was cut off."""
    ws, done = frame.ws, True
    for _ in range(READINGS if stop.shape == "unknown" else 1):
        task = ws.ledger.tasks.get(task.id)
        candidate = receipts.gather(ws, task, plan, ws.ledger.candidates.get(task.candidate), frame)
        if not (done := verdict.of_candidate(candidate, plan.contract).may_land):
            break
    with editing(ws, task.id, "building") as task:
        task.unchecked = False
    return done


def _check(frame: Frame, task: Task, plan: Plan) -> Outcome:
    ws = frame.ws
    if refused := assessment.assess(ws, task.id, frame):
        return refused
    with editing(ws, task.id, "building") as task:
        judgement = verdict.of_candidate(ws.ledger.candidates.get(task.candidate), plan.contract)
        task.tally.retries = {}
        move(ws, task, "review", judgement.reason)
    return Outcome(*judgement)


def _sections(task: Task, plan: Plan) -> dict[str, str]:
    ratchet = describe.steps_toml(task.ratchet).strip()
    reviewed = ", ".join(path for path in task.reviewed_paths or [] if path not in plan.test_paths)
    return {
        "The contract": fenced(describe.contract_toml(plan.contract), "toml"),
        "The acceptance tests, which are in place and frozen": "\n".join(
            f"- {path}" for path in plan.test_paths
        ),
        "Steps from a rejection, which must pass too": ratchet
        and f"{fenced(ratchet, 'toml')}\n\nAdd a regression test for each.",
        "Files under review": reviewed and f"Apart from new tests, keep to these: {reviewed}",
    }
