"""What the analyst, the tester and a workspace's own loops share: they look, and they only propose."""

from cockpit.hub import drop
from cockpit.loops.frame import Frame
from cockpit.loops.runs import Run
from cockpit.model.errors import BadInput, Refused
from cockpit.model.outcome import Outcome
from cockpit.model.records import Message
from cockpit.model.results import Report
from cockpit.model.text import one_line, trim
from cockpit.rules import schedule
from cockpit.tasks import spending, tables
from cockpit.workspace.workspace import Workspace

KNOWN = 60  # titles shown, so that they are not proposed again
SHARED = 5  # findings for the hub, from one run


def has_work(ws: Workspace, name: str) -> bool:
    """Idle backoff must not make it miss its cadence once the trunk has moved."""
    return ws.ledger.loop(name).idle > 0 and not ws.config.loop(name).cron and why_not(ws, name) is None


def why_not(ws: Workspace, name: str) -> str | None:
    """Why a model is not called now, unless the operator asks."""
    state, loop = ws.ledger.loop(name), ws.config.loop(name)
    directed = ws.ledger.messages.count("""kind = 'directive' AND "to" = ? AND NOT read""", name)
    if state.looked_at == ws.tip() and not directed:
        return "the trunk has not moved since its last look"
    if state.looked <= ws.clock() < schedule.after(loop, state.looked):
        return "its last look is more recent than its cadence"
    return spending.hold(ws, name)


def begin(frame: Frame, tip: str) -> None:
    """Recorded before the run, so that a look that fails is not paid for again and again."""
    frame.record.stage = "look"
    frame.note("choice", f"look at {tip[:10]}, " + ("as requested" if frame.requested else "on its cadence"))
    with frame.ws.ledger.edit_loop(frame.loop) as state:
        state.looked_at, state.looked = tip, frame.record.at


def known(ws: Workspace) -> dict[str, str]:
    titles = dict.fromkeys(tables.already_proposed(ws))
    return {
        "Already proposed or done; do not repeat these": "\n".join(
            f"- {title}" for title in list(titles)[-KNOWN:]
        )
    }


def report(frame: Frame, run: Run) -> Report | Outcome:
    """Without one, how the fire ends. Passes its directives and its findings for the hub on."""
    if not run.counts:
        return frame.setback(run.stopped())
    try:
        found = run.read(frame, Report)
    except BadInput as error:
        return Outcome("unknown", f"no valid report: {error}")
    for loop, text in found.directives.items():
        # The reviewer takes notes from the operator alone: no agent may soften its own judge.
        if loop in frame.ws.config.loop_names and loop not in (frame.loop, "reviewer") and text.strip():
            frame.ws.ledger.messages.add(Message("directive", one_line(text, 1000), loop, frame.loop))
    for text in found.share[:SHARED]:
        try:
            frame.note("drop", f"sent {drop.send(frame.ws, frame.loop, trim(text)).name}")
        except (Refused, OSError) as error:
            frame.note("drop", f"not sent ({error}): {trim(text)}")
    return found
