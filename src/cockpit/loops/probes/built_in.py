"""The probes that need no config. Each is a function here whose name is in `PROBES`."""

from cockpit.model.evidence import Probe
from cockpit.model.text import duration
from cockpit.rules.totals import total
from cockpit.tasks import baselines, probing
from cockpit.tasks.budget import spending
from cockpit.tasks.matrix import STALE
from cockpit.workspace.workspace import Workspace

HOUR = 3600


def trunk_sync(ws: Workspace) -> Probe:
    """Fails if the trunk is behind its upstream as last fetched. It never contacts the remote."""
    counts = ws.git.maybe("rev-list", "--left-right", "--count", f"{ws.trunk}...{ws.trunk}@{{upstream}}")
    if counts is None:
        return Probe("trunk_sync", "not set up", f"{ws.trunk} has no upstream")
    ahead, behind = map(int, counts.split())
    return Probe("trunk_sync", "fail" if behind else "pass", f"{ahead} ahead, {behind} behind its upstream")


def matrix(ws: Workspace) -> Probe:
    last = ws.ledger.matrix.last()
    if last is None:
        return Probe("matrix", "unknown", "nothing has been measured yet")
    if unknown := [name for name, value in last.cells.items() if value is None]:
        return Probe("matrix", "unknown", f"{', '.join(unknown)} could not be measured")
    if last.commit != ws.tip():
        return Probe("matrix", "fail", "the trunk has moved since the last row")
    age = max(ws.clock() - last.at, 1)
    return Probe("matrix", "fail" if age > STALE else "pass", f"the last row is {duration(age)} old")


def deploy_lag(ws: Workspace) -> Probe:
    return Probe("deploy_lag", "not set up", "add a `command` under [probes.deploy_lag]")


def deploy_gate(ws: Workspace) -> Probe:
    return Probe("deploy_gate", "not set up", "add a `command` under [probes.deploy_gate]")


def review_backlog(ws: Workspace) -> Probe:
    waiting = ws.ledger.tasks.count(state=("review", "ship-review"))
    return probing.review_backlog(waiting, "candidate", "waiting")


def ci(ws: Workspace) -> Probe:
    if not ws.config.checks:
        return Probe("ci", "not set up", "there are no [checks]")
    baseline = baselines.cached(ws, ws.tip())
    if baseline is None:
        return Probe("ci", "unknown", "the trunk's tip has not been checked yet")
    for status in ("fail", "unknown"):
        if names := [name for name, result in baseline.checks.items() if result.status == status]:
            return Probe("ci", status, f"{', '.join(names)} on the trunk")
    return Probe("ci", "pass", "the checks pass on the trunk")


def headroom(ws: Workspace) -> Probe:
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
