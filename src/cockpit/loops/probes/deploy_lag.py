"""How far the deployed commit is behind the trunk."""

from cockpit.model.evidence import Probe
from cockpit.workspace.workspace import Workspace


def probe(ws: Workspace) -> Probe:
    return Probe("deploy_lag", "not set up", "add a `command` under [probes.deploy_lag]")
