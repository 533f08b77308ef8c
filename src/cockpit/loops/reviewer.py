"""The reviewer has a candidate falsified, or lands one whose gate is open. It starts no work."""

from msgspec.structs import replace

from cockpit.loops import evaluating
from cockpit.loops.frame import Frame
from cockpit.model.errors import Unavailable
from cockpit.model.outcome import Outcome
from cockpit.model.records import Task
from cockpit.model.text import fenced, trim
from cockpit.tasks import assessment, landing, own_config, ways
from cockpit.tasks.queue import Queue
from cockpit.workspace import process, worktree
from cockpit.workspace.checks import FIRST_TIMEOUT
from cockpit.workspace.workspace import Workspace


def has_work(ws: Workspace, name: str) -> bool:
    return bool(Queue(ws).due(name)) or ways.of(ws).has_errands()


def run(frame: Frame) -> Outcome:
    outcome = _take_a_task(frame)
    ways.of(frame.ws).run_errands(frame)
    return outcome


def _take_a_task(frame: Frame) -> Outcome:
    ws, queue = frame.ws, Queue(frame.ws)
    matter = queue.most_urgent(frame.loop)
    if matter is None:
        return Outcome("explicitly-neutral", queue.why_idle(frame.loop))
    if matter.task.state == "landed":
        return _settle(frame, frame.take(matter, "land", "landed"))
    if matter.task.state == "review":
        task = frame.take(matter, "review", "review")
        return assessment.assess(ws, task.id, frame) or evaluating.evaluate(
            frame, ws.ledger.tasks.get(task.id)
        )
    return _land(frame, frame.take(matter, "land", "ship-review", "review", "landed"))


def _land(frame: Frame, task: Task) -> Outcome:
    ws, way = frame.ws, ways.of(frame.ws)
    if turned := way.look(task) or assessment.assess(ws, task.id, frame):
        return turned
    if ws.ledger.tasks.get(task.id).state == "review":
        return Outcome("explicitly-neutral", "the rebase changed its lines, so it is reviewed again")
    frame.pulse()
    if held := way.offer(ws.ledger.tasks.get(task.id)):
        return held
    frame.pulse()
    if obstacle := landing.land(ws, task.id, way):
        return Outcome("explicitly-neutral", f"{task.id} waits: {obstacle}")
    return _settle(frame, ws.ledger.tasks.get(task.id))


def _settle(frame: Frame, task: Task) -> Outcome:
    """A landed task ships if `after_ship` passes, and is reverted if not."""
    ws = frame.ws
    if unconfirmed := ways.of(ws).confirm(task):
        return unconfirmed
    candidate = ws.ledger.candidates.get(task.candidate)
    commit = landing.on_trunk(ws, candidate).commit
    frame.note("land", f"{commit[:10]} is on {ws.trunk}")
    failure = candidate.after_ship_failure or _after_ship(frame, commit)
    if not failure:
        return Outcome(*landing.finish(ws, task.id))
    with ws.ledger.candidates.edit(candidate.id) as candidate:
        candidate.after_ship_failure = failure
    obstacle = landing.revert(ws, task.id)
    return Outcome(
        "regressive",
        f"{failure}; " + (f"the revert waits: {obstacle}" if obstacle else "reverted"),
        "check-failed",
    )


def _after_ship(frame: Frame, commit: str) -> str:
    commands = frame.ws.config.after_ship
    if not commands:
        return ""
    own = frame.ws.under(replace(frame.ws.config, setup=own_config.at(frame.ws, commit).setup))
    try:
        with worktree.checkout(own, commit, "checks", frame) as tree:
            tree.set_up()
            for number, command in enumerate(commands, 1):
                frame.doing(f"after_ship {number} of {len(commands)}")
                ran = tree.run(process.as_argv(command), FIRST_TIMEOUT, {"COCKPIT_COMMIT": commit})
                frame.note("after_ship", f"step {number}: {ran.ending}")
                if ran.status != 0:
                    return f"after_ship step {number} failed ({ran.ending})\n{fenced(trim(ran.output))}"
    except Unavailable as error:  # unknown never counts as green
        return f"after_ship could not run: {error}"
    return ""
