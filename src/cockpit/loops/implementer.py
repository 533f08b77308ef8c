"""The implementer observes the trunk, then plans or builds one task. It never reviews and never lands."""

from cockpit.loops import building, planning
from cockpit.loops.frame import Frame
from cockpit.model.errors import Unavailable
from cockpit.model.outcome import Outcome
from cockpit.tasks import baselines, matrix, repairs
from cockpit.tasks.queue import Queue
from cockpit.workspace.workspace import Workspace


def has_work(ws: Workspace, name: str) -> bool:
    return bool(Queue(ws).due(name) or matrix.row_due(ws, ws.tip(), has_work=False))


def run(frame: Frame) -> Outcome:
    ws, tip = frame.ws, frame.ws.tip()
    repairs.after_probes(ws, tip, frame.record.probes, frame)
    trouble = _observe(frame, tip)
    queue = Queue(ws)
    matter = queue.most_urgent(frame.loop)
    if matter is None:
        return (
            Outcome("unknown", str(trouble), "setup")
            if trouble
            else Outcome("explicitly-neutral", queue.why_idle(frame.loop))
        )
    plans = matter.task.state in ("queued", "planning")
    task = frame.take(matter, "plan", "planning") if plans else frame.take(matter, "build", "building")
    if trouble:
        raise trouble
    return planning.plan(frame, task, tip) if plans else building.build(frame, task, tip)


def _observe(frame: Frame, tip: str) -> Unavailable | None:
    """Record the baseline, and a row of the matrix if one is due. Returns what kept it from measuring."""
    ws = frame.ws
    working = bool(Queue(ws).due(frame.loop))
    why = matrix.row_due(ws, tip, has_work=working)
    if not why and not working:
        return None
    known = baselines.cached(ws, tip)
    try:
        baseline = baselines.of(
            ws, tip, frame, afresh=bool(known and ws.clock() - known.at > matrix.STALE and why)
        )
    except Unavailable as error:
        if why:
            matrix.add_row(ws, tip, None, why)
        return error
    with ws.ledger.transaction():
        # The reviewer may have landed something while the checks ran.
        if why and ws.tip() == tip and matrix.row_due(ws, tip, has_work=working):
            matrix.add_row(ws, tip, baseline, why)
        if ws.tip() == tip:
            repairs.after_baseline(ws, tip, baseline, frame)
    unknown = next((result for result in baseline.checks.values() if result.status == "unknown"), None)
    return (
        Unavailable(f"the check {unknown.name} cannot run on the trunk: {unknown.detail}")
        if unknown
        else None
    )
