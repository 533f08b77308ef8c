"""Whether the trunk may be deployed, which only the workspace's own command can say."""

from cockpit.model.evidence import Probe
from cockpit.workspace.workspace import Workspace


def probe(ws: Workspace) -> Probe:
    return Probe("deploy_gate", "not set up", "add a `command` under [probes.deploy_gate]")
