"""The analyst reads the product and cockpit's own history, and proposes. Its checkout is read-only."""

from collections import Counter

from cockpit.loops import looks, prompting
from cockpit.loops.frame import Frame
from cockpit.loops.looks import has_work
from cockpit.loops.runs import run_read_only
from cockpit.model.outcome import Outcome
from cockpit.model.text import count, one_line
from cockpit.rules.stops import fingerprint
from cockpit.tasks import backlog, tables
from cockpit.workspace import worktree
from cockpit.workspace.workspace import Workspace

__all__ = ["has_work", "run"]

HISTORY = 200  # fires
FAILURES = 25


def run(frame: Frame) -> Outcome:
    ws, tip = frame.ws, frame.ws.tip()
    if not frame.requested and (reason := looks.why_not(ws, frame.loop)):
        return Outcome("explicitly-neutral", reason)
    looks.begin(frame, tip)
    after_stall = ws.ledger.fact("stall-to-explain", str) if frame.loop == "analyst" else None
    tasks = "\n".join(f"- {task.id} ({task.state}): {task.title}" for task in backlog.open_tasks(ws)[:100])
    sections = {"The backlog": tasks or "Empty.", "Recent failures": _failures(ws), **looks.known(ws)}
    with worktree.checkout(ws, tip, "planner", frame) as tree:
        tree.set_up()
        prompt = prompting.compose(frame, tree, "analyst", sections)
        looked = run_read_only(frame, tree, "analyst", "stall" if after_stall else "drift", prompt)
    report = looks.report(frame, looked, tip)
    if after_stall and all(directive.read for directive in frame.directives):  # else it is tried again
        ws.ledger.forget("stall-to-explain")
    if isinstance(report, Outcome):
        return report
    added = tables.propose(ws, frame.loop, [*report.proposals, *report.findings])
    return Outcome("explicitly-neutral", f"{count(added, 'new proposal')}. {report.summary}")


def _failures(ws: Workspace) -> str:
    """Grouped, so that one which keeps recurring stands out."""
    fires = [fire for fire in ws.ledger.fires.where("agent IS NOT NULL", last=HISTORY) if fire.stop]
    kinds = Counter((fire.stop, fingerprint(fire.reason)) for fire in fires)
    latest = {(fire.stop, fingerprint(fire.reason)): fire for fire in fires}
    lines = []
    for kind, times in kinds.most_common(FAILURES):
        fire = latest[kind]
        lines.append(
            f"- {count(times, 'time')}, last in {fire.task or fire.loop}, {fire.stop}: {one_line(fire.reason, 300)}"
        )
    return "\n".join(lines)
