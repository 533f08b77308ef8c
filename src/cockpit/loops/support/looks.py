"""What the analyst, the tester and a workspace's own loops share: they look, and they only propose."""

from cockpit.hub import drop
from cockpit.loops.support.running_fire import RunningFire
from cockpit.loops.support.runs import Run
from cockpit.model.errors import BadInput, Refused
from cockpit.model.outcome import Outcome
from cockpit.model.records import Message
from cockpit.model.results import Report
from cockpit.model.text import one_line, trim
from cockpit.rules import schedule
from cockpit.tasks import proposals
from cockpit.tasks.budget import spending
from cockpit.workspace.workspace import Workspace

KNOWN = 60  # titles shown, so that they are not proposed again
SHARED = 5  # findings for the hub, from one run
RETRIES = 2
_NOT_THE_AGENTS_FAULT = ("auth", "setup", "rate-limit", "transient", "interrupted")


def has_work(ws: Workspace, name: str) -> bool:
    """A loop that idles fires less often, but must not miss its cadence once the trunk has moved."""
    return ws.ledger.loop(name).idle > 0 and not ws.config.loop(name).cron and why_not(ws, name) is None


def why_not(ws: Workspace, name: str) -> str | None:
    """Returns why the loop does not look now unless the operator asks, or None if it does."""
    state, loop = ws.ledger.loop(name), ws.config.loop(name)
    waiting = ws.ledger.messages.unread("directive", name)
    # A directive from the operator, or the reviewer's about a stall, calls for a look. One from another agent
    # does not, or two loops could keep each other running.
    directed = any(message.sender in ("operator", "reviewer") for message in waiting)
    if state.looked_at == ws.tip() and not directed:
        return "the trunk has not moved since its last look"
    if state.looked <= ws.clock() < schedule.after(loop, state.looked):
        return "its last look is more recent than its cadence"
    return spending.hold(ws, name)


def begin(fire: RunningFire, tip: str) -> None:
    """Record the look before its run, so that one that fails is not retried before its cadence."""
    fire.record.stage = "look"
    fire.note("choice", f"look at {tip[:10]}, " + ("as requested" if fire.requested else "on its cadence"))
    with fire.ws.ledger.edit_loop(fire.loop) as state:
        state.looked = fire.record.at


def _end(fire: RunningFire, run: Run, tip: str) -> None:
    """A look that was kept from finishing is made again, but at most `RETRIES` times after a crash."""
    shape = run.stop.shape if run.stop and not run.counts else None
    with fire.ws.ledger.edit_loop(fire.loop) as state:
        if shape in _NOT_THE_AGENTS_FAULT:
            return
        if (shape in ("crash", "context") or (shape and run.by_ceiling)) and state.cut_off < RETRIES:
            state.cut_off += 1
        else:
            state.looked_at, state.cut_off = tip, 0
            fire.mark_read(fire.directives)


def already_proposed(ws: Workspace) -> dict[str, str]:
    titles = list(dict.fromkeys(proposals.already_proposed(ws)))[-KNOWN:]
    return {"Already proposed or done; do not repeat these": "\n".join(f"- {title}" for title in titles)}


def report(fire: RunningFire, run: Run, tip: str) -> Report | Outcome:
    """Returns the agent's report, with its directives and findings sent, or the fire's outcome if it has none."""
    _end(fire, run, tip)
    if not run.counts:
        return run.end_fire(fire)
    try:
        found = run.read(fire, Report)
    except BadInput as error:
        return Outcome("unknown", f"no valid report: {error}")
    for loop, text in found.directives.items():
        # The reviewer takes notes from the operator alone: no agent may soften its own judge.
        if loop in fire.ws.config.loop_names and loop not in (fire.loop, "reviewer") and text.strip():
            fire.ws.ledger.messages.add(Message("directive", one_line(text, 1000), loop, fire.loop))
    for text in found.share[:SHARED]:
        try:
            fire.note("drop", f"sent {drop.send(fire.ws, fire.loop, trim(text)).name}")
        except (Refused, OSError) as error:
            fire.note("drop", f"not sent ({error}): {trim(text)}")
    return found
