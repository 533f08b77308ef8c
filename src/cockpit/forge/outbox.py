"""What the ledger says should be so outside, and is not yet. No task waits for any of it."""

from collections.abc import Callable
from functools import partial

from cockpit.forge import digest_comment, issues, pulls, waits
from cockpit.forge.connection import connect
from cockpit.forge.github.client import Client
from cockpit.forge.records import Pull
from cockpit.forge.remote import Rejected, Remote
from cockpit.git.commands import identity
from cockpit.ledger.facts import Fact
from cockpit.model.errors import Refused
from cockpit.tasks import decisions
from cockpit.tasks.landing import landing
from cockpit.tasks.shipped import notes
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

RETRY = 300.0  # seconds after one has failed
THEIR_NOTES = "refs/notes/cockpit-remote"


_FAILED = Fact("errands-failed", dict[str, float])  # when each item last failed


def due(ws: Workspace) -> dict[str, Callable[[Trail], None]]:
    """By name. This reads only the ledger."""
    found: dict[str, Callable[[Trail], None]] = {}

    def on_github(name: str, errand: Callable[[Client, Trail], None]) -> None:
        found[name] = partial(_connected, ws, errand)

    if notes.are_unsent(ws):
        found["send the receipts"] = partial(_send_receipts, ws)
    for pull in pulls.recorded(ws):
        if _is_over(ws, pull):
            on_github(f"clear away {pull.branch}", partial(_clear_away, pull))
    for task in issues.finished(ws):
        on_github(f"close issue {issues.number_of(task)}", partial(issues.close, task))
    if issues.look_due(ws):
        on_github("read the issues", issues.take_in)
    if page := digest_comment.due(ws):
        on_github("post the digest", lambda github, trail: digest_comment.post(github, page))
    resting = _FAILED.get(ws.ledger) or {}
    return {
        name: errand for name, errand in found.items() if not 0 <= ws.clock() - resting.get(name, 0) < RETRY
    }


def run(ws: Workspace, trail: Trail) -> None:
    for name, errand in due(ws).items():
        if ws.stop_file.exists():
            return
        failed = _FAILED.get(ws.ledger) or {}
        failed = {other: at for other, at in failed.items() if ws.clock() - at < RETRY and other != name}
        # Marked first, so that not even one that crashes is tried again at once.
        _FAILED.set(ws.ledger, failed | {name: ws.clock()})
        trail.doing(name)
        try:
            errand(trail)
        except Refused as error:
            trail.note("errand", f"could not {name}: {error}")
        else:
            _FAILED.set(ws.ledger, failed)
    _forget_old_waits(ws)


def _connected(ws: Workspace, errand: Callable[[Client, Trail], None], trail: Trail) -> None:
    with connect(ws) as github:
        errand(github, trail)


def _is_over(ws: Workspace, pull: Pull) -> bool:
    task = ws.ledger.tasks.get(pull.task)
    return pull.done or (task.state != "landed" if pull.reverts else not task.open)


def _clear_away(pull: Pull, github: Client, trail: Trail) -> None:
    pulls.clear_away(github, pull)
    if pull.number:
        trail.note("errand", f"pull request #{pull.number} of {pull.task} is closed")


def _send_receipts(ws: Workspace, trail: Trail) -> None:
    """Joined with those of other clones, so that this push needs no force either."""
    remote = Remote(ws)
    if remote.fetch(notes.REF, THEIR_NOTES):
        with landing.locked(ws):
            joining = ("merge", "--quiet", "--strategy=union", THEIR_NOTES)
            ws.git("notes", f"--ref={notes.REF}", *joining, env=identity("reviewer"))
    try:
        remote.push(notes.REF, notes.REF)
    except Rejected as error:
        trail.note("errand", f"the receipts stay here until the next landing: {error}")
    notes.mark_unsent(ws, False)


def _forget_old_waits(ws: Workspace) -> None:
    for decision in decisions.waiting(ws):
        what, _, task_id = (decision.key or "").partition(":")
        if what == "stuck" and ws.ledger.tasks.get(task_id).state not in ("ship-review", "landed"):
            waits.over(ws, task_id)
