"""Carries out what the table of stops says for a task."""

from cockpit.model.effects import AllowRuns, DropTask, RaiseBudget, TryAgain
from cockpit.model.records import Decision, State, Task
from cockpit.model.spend import Caps, Stop, amount
from cockpit.model.text import one_line, trim
from cockpit.rules import stops
from cockpit.rules.moves import RESUMES
from cockpit.tasks import decisions
from cockpit.tasks.budget import stalls
from cockpit.tasks.moves import editing, move, park
from cockpit.workspace.workspace import Workspace

EVIDENCE = 12_000  # characters passed to the next run
EXTRA_RUNS = 4
_WORK_FAILED = ("check-failed", "rejected", "thrash", "wrong-contract")
_CUT_OFF = ("crash", "context", "budget")


def handle(
    ws: Workspace, task_id: str, state: State, stop: Stop, *, caps: Caps | None = None, loop: str = ""
) -> stops.Action:
    """`state` is where the fire had the task; `caps` are those of the run that stopped."""
    with editing(ws, task_id, state) as task:
        planning, failed = state == "planning", stop.shape in _WORK_FAILED
        evaluator_failed = state == "review" and stop.shape == "thrash"
        can_replan = (
            not (planning and stop.shape == "check-failed") and not task.contract and not evaluator_failed
        )
        action = stops.respond(
            stop, task.tally, ws.config.attempts, can_replan=can_replan, can_remeasure=task.unchecked
        )
        resume = RESUMES[state]
        if (failed and not evaluator_failed) or (
            task.unchecked and stop.shape == "unknown" and action == "escalate"
        ):
            task.feedback, task.unchecked = trim(stop.detail, EVIDENCE), False
            if task.origin == "prepared":  # no builder can mend it
                action, resume = "escalate", "review"
            elif not planning:
                resume = "ready"
                task.tally.failed_builds += 1
                stalls.count(ws, "builds", progress=False)
        elif state == "building" and caps and stop.shape in _CUT_OFF:
            stalls.count(ws, "builds", progress=False)
        why = f"{stop.shape}: {stop.detail}"
        if action == "escalate":
            park(ws, task, resume, why)
            decisions.ask(ws, _escalation(ws, task, stop, caps, loop))
        elif action == "replan" and not planning:
            stops.afresh(task.tally)
            move(ws, task, "queued", why)
        elif action == "rebuild" and not planning:
            move(ws, task, "ready", why)
        elif action == "retry":
            task.not_before = ws.clock() + stops.BACKOFF[task.tally.retries[stop.shape] - 1]
            task.delay = one_line(f"to be tried again after: {stop.detail}", 200)
        return action


def out_of_runs(ws: Workspace, task: Task) -> bool:
    """Parks the task if it has had all its runs."""
    if task.tally.runs < ws.config.budget.task_runs + task.tally.extra_runs:
        return False
    with editing(ws, task.id, task.state) as task:
        used = f"it has used all its {task.tally.runs} runs"
        park(ws, task, RESUMES[task.state], used)
        decision = Decision(
            "budget", f"{task.title}: {used}", AllowRuns(EXTRA_RUNS), task=task.id, detail=task.feedback
        )
        decision.proposal = f"Allow {EXTRA_RUNS} more runs."
        decisions.ask(ws, decision)
    return True


def _escalation(ws: Workspace, task: Task, stop: Stop, caps: Caps | None, loop: str) -> Decision:
    headline = one_line(stop.detail.strip().partition("\n")[0], 100)
    decision = Decision("blocker", f"{task.title}: {headline}", TryAgain(), task=task.id)
    decision.detail = f"Stopped as `{stop.shape}`.\n\n{trim(stop.detail, EVIDENCE)}"
    decision.proposal = "Try again, with fresh attempts and this evidence."
    if stop.shape == "budget" and stop.budget and caps:
        doubled = max(2 * getattr(caps, stop.budget), 1 if stop.budget != "cost" else 0)
        decision.kind, decision.effect = "budget", RaiseBudget(stop.budget, doubled)
        decision.proposal = (
            f"Resume from the saved work, with {amount(stop.budget, doubled)} until a run finishes."
        )
    elif stop.shape in ("auth", "setup"):
        # Every other task would meet the same wall, so they wait behind this one decision.
        key = f"hold:{ws.config.loop(loop).agent}"
        decision.key = None if decisions.waiting_with(ws, key) else key
        decision.effect = TryAgain(failed_on=ws.tip())
        decision.proposal = "Try again, once this is fixed; `cockpit doctor` shows whether it is."
    elif task.origin == "prepared":
        decision.effect, decision.proposal = DropTask(), "Drop it."
        decision.detail += (
            "\n\nNo builder mends this commit. Mend your branch and submit it again, which replaces this task, "
            "or overrule a check with `cockpit bypass`."
        ) * (task.key or "").startswith("submit:")
    return decision
