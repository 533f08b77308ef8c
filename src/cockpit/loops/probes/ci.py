"""Whether the checks pass on the trunk."""

from typing import TYPE_CHECKING

from cockpit.model.evidence import Probe
from cockpit.tasks import baselines, repairs
from cockpit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cockpit.workspace.github.client import Client


def look(ws: Workspace) -> Probe:
    if not ws.config.checks:
        return Probe("ci", "not set up", "there are no [checks]")
    baseline = baselines.cached(ws, ws.tip())
    if baseline is None:
        return Probe("ci", "unknown", "the trunk's tip has not been checked yet")
    for status in ("fail", "unknown"):
        if names := [name for name, result in baseline.checks.items() if result.status == status]:
            return Probe("ci", status, f"{', '.join(names)} on the trunk")
    return Probe("ci", "pass", "the checks pass on the trunk")


def on_github(github: "Client") -> Probe:
    from cockpit.workspace.github import ci

    checks = ci.checks(github, f"heads/{github.ws.trunk}")
    return Probe("ci", checks.status, f"{repairs.ON_GITHUB}{checks.detail}")
