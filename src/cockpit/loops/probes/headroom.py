"""Whether a run may start, and how fast the last hour has spent."""

from cockpit.model.evidence import Probe
from cockpit.rules.totals import total
from cockpit.tasks.budget import spending
from cockpit.workspace.workspace import Workspace

HOUR = 3600


def probe(ws: Workspace) -> Probe:
    now = ws.clock()
    recent = total([fire for fire in ws.ledger.fires.runs_today() if fire.at > now - HOUR])
    burn = f"burning {recent.tokens:,} tokens and {recent.money} an hour"
    if hold := spending.hold(ws, "implementer"):
        return Probe("headroom", "fail", f"{hold}; {burn}")
    usage = spending.window(ws, ws.config.loop("implementer").agent)
    if usage is None:
        return Probe("headroom", "not set up", f"the agent reports no usage window; {burn}")
    left = 1 - usage.used if usage.resets > now else 1
    return Probe("headroom", "pass", f"{left:.0%} of the window left; {burn}")
