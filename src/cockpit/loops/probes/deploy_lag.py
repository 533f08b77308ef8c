"""How far the deployed commit is behind the trunk."""

from typing import TYPE_CHECKING

from cockpit.model.evidence import Probe
from cockpit.model.text import count, one_line
from cockpit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cockpit.workspace.github.client import Client

DEPLOYMENTS = 5  # looked at to find one that succeeded


def look(ws: Workspace) -> Probe:
    return Probe("deploy_lag", "not set up", "add a `command` under [probes.deploy_lag]")


def on_github(github: "Client") -> Probe | None:
    from cockpit.model.github import Deployment, DeploymentStatus

    deployments = github.get(f"deployments?environment=production&per_page={DEPLOYMENTS}", list[Deployment])
    for deployment in deployments:  # newest first, as are their statuses
        statuses = github.get(f"deployments/{deployment.id}/statuses?per_page=1", list[DeploymentStatus])
        if statuses and statuses[0].state == "success":
            return of(github.ws, deployment.sha)
    if deployments:
        return Probe("deploy_lag", "unknown", "none of the latest deployments to production succeeded")
    return None


def of(ws: Workspace, deployed: str) -> Probe:
    commit = ws.git.resolve(one_line(deployed)) if deployed else None
    if commit is None:
        return Probe("deploy_lag", "unknown", f"`{one_line(deployed, 60)}` is no commit of this repository")
    behind = int(ws.git("rev-list", "--count", f"{commit}..refs/heads/{ws.trunk}"))
    return Probe("deploy_lag", "fail" if behind else "pass", f"{count(behind, 'commit')} not deployed")
