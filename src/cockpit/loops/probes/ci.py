"""Whether the checks pass on the trunk."""

from cockpit.model.evidence import Probe
from cockpit.tasks import baselines
from cockpit.workspace.workspace import Workspace


def probe(ws: Workspace) -> Probe:
    if not ws.config.checks:
        return Probe("ci", "not set up", "there are no [checks]")
    baseline = baselines.cached(ws, ws.tip())
    if baseline is None:
        return Probe("ci", "unknown", "the trunk's tip has not been checked yet")
    for status in ("fail", "unknown"):
        if names := [name for name, result in baseline.checks.items() if result.status == status]:
            return Probe("ci", status, f"{', '.join(names)} on the trunk")
    return Probe("ci", "pass", "the checks pass on the trunk")
