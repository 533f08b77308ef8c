"""Every cold start compares the ledger with the world, and finishes or undoes what a crash cut off."""

from cockpit.ledger import locks
from cockpit.model.errors import Refused
from cockpit.model.records import Decision, Fire
from cockpit.model.spend import Stop
from cockpit.tasks import decisions, landing, setbacks, spending, work
from cockpit.tasks.moves import editing, move
from cockpit.workspace import worktree
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktree import UNSAVED, Worktree

_STATE_OF = {"plan": "planning", "build": "building", "review": "review"}
DIED = "its process died"


def recover(ws: Workspace, holding: str | None = None) -> None:
    """`holding` names the loop whose lease the caller has just taken."""
    with locks.hold(ws.lock("recovery")):
        for fire in dead_fires(ws, holding):
            _close(ws, fire)
        for tree in worktree.abandoned(ws):
            if not (tree.folder / UNSAVED).exists():
                tree.remove()
        if ws.ledger.fact("landing", str):
            with landing.locked(ws):
                pass
        _retry_after_new_commit(ws)
        spending.offer_raise(ws)


def dead_fires(ws: Workspace, holding: str | None = None) -> list[Fire]:
    running = ws.ledger.fires.where("ended IS NULL")
    free = [fire for fire in running if fire.loop == holding or not locks.is_held(ws.lease(fire.loop))]
    # Read again: one may have finished, and let go of its lease, in between.
    return [fire for earlier in free if (fire := ws.ledger.fires.get(earlier.id)).ended is None]


def _close(ws: Workspace, fire: Fire) -> None:
    fire.trail.append(f"recovery: {DIED} during: {fire.doing or 'its start'}")
    if fire.desk and fire.task:
        tree = Worktree(ws, worktree.trees_dir(ws) / fire.desk.folder, "agents")
        if (tree.folder / UNSAVED).exists():
            try:
                work.save(ws, tree, fire.task, fire.stage, fire.desk.base)
                fire.trail.append("recovery: its edits are saved")
            except Refused as error:
                title = f"The edits of {fire.id} could not be saved"
                decisions.ask(
                    ws, Decision("blocker", title, detail=str(error), proposal="Go on without them.")
                )
    with ws.ledger.transaction():
        task = ws.ledger.tasks.get(fire.task) if fire.task else None
        # Only a run that was cut off counts against the task; checks are simply run again.
        if task and fire.agent and task.state == _STATE_OF.get(fire.stage) and not task.unchecked:
            setbacks.handle(ws, task.id, task.state, Stop("crash", f"fire {fire.id} was cut off: {DIED}"))
        fire.ended, fire.verdict, fire.reason, fire.stop, fire.doing = (
            ws.clock(),
            "unknown",
            DIED,
            "crash",
            "",
        )
        fire.trail.append(f"verdict: unknown, {DIED}")
        ws.ledger.fires.save(fire)


def _retry_after_new_commit(ws: Workspace) -> None:
    """A setup that failed is usually mended by a commit, and then needs no answer as well."""
    for decision in ws.ledger.decisions.where("status = 'open' AND key GLOB 'hold:*'"):
        if decision.task and decision.subject != ws.tip():
            with editing(ws, decision.task) as task:
                if task.resume:
                    move(ws, task, task.resume, "the trunk has moved, so it is tried again")
