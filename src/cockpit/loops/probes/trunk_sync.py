"""Whether the trunk is behind what was last fetched. With `land = "local"` cockpit never calls the remote."""

from cockpit.model.evidence import Probe
from cockpit.workspace.workspace import Workspace


def probe(ws: Workspace) -> Probe:
    counts = ws.git.maybe("rev-list", "--left-right", "--count", f"{ws.trunk}...{ws.trunk}@{{upstream}}")
    if counts is None:
        return Probe("trunk_sync", "not set up", f"{ws.trunk} has no upstream")
    ahead, behind = map(int, counts.split())
    return Probe("trunk_sync", "fail" if behind else "pass", f"{ahead} ahead, {behind} behind its upstream")
