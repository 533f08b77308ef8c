"""The analyst reads the product and cockpit's own history, and makes proposals. Its checkout is read-only."""

from collections import Counter

from cockpit.loops.support import looks, prompting
from cockpit.loops.support.looks import has_work
from cockpit.loops.support.running_fire import RunningFire
from cockpit.loops.support.runs import run_read_only, stays_home
from cockpit.model.outcome import Outcome
from cockpit.model.text import count, one_line
from cockpit.rules.stops import fingerprint
from cockpit.tasks import backlog, proposals
from cockpit.tasks.budget import stalls
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import placing

__all__ = ["has_work", "run"]

HISTORY = 200  # how many of the latest runs are searched for failures
FAILURES = 25


def run(fire: RunningFire) -> Outcome:
    ws, tip = fire.ws, fire.ws.tip()
    if not fire.requested and (reason := looks.why_not(ws, fire.loop)):
        return Outcome("explicitly-neutral", reason)
    looks.begin(fire, tip)
    after_stall = fire.loop == "analyst" and stalls.needs_explaining(ws)
    tasks = "\n".join(f"- {task.id} ({task.state}): {task.title}" for task in backlog.open_tasks(ws)[:100])
    sections = {
        "The backlog": tasks or "Empty.",
        "Recent failures": _failures(ws),
        **looks.already_proposed(ws),
    }
    with placing.ready(ws, tip, "planner", fire, at_home=stays_home(fire)) as tree:
        prompt = prompting.compose(fire, tree, "analyst", sections)
        looked = run_read_only(fire, tree, "analyst", "stall" if after_stall else "drift", prompt)
    report = looks.report(fire, looked, tip)
    if after_stall and all(directive.read for directive in fire.directives):  # Unread ones mean a retry.
        stalls.mark_explained(ws)
    if isinstance(report, Outcome):
        return report
    added = proposals.propose(ws, fire.loop, [*report.proposals, *report.findings])
    return Outcome("explicitly-neutral", f"{count(added, 'new proposal')}. {report.summary}")


def _failures(ws: Workspace) -> str:
    fires = [fire for fire in ws.ledger.fires.runs(last=HISTORY) if fire.stop]
    kinds = Counter((fire.stop, fingerprint(fire.reason)) for fire in fires)
    latest = {(fire.stop, fingerprint(fire.reason)): fire for fire in fires}
    lines = []
    for kind, times in kinds.most_common(FAILURES):
        fire = latest[kind]
        reason = one_line(fire.reason, 300)
        lines.append(f"- {count(times, 'time')}, last in {fire.task or fire.loop}, {fire.stop}: {reason}")
    return "\n".join(lines)
