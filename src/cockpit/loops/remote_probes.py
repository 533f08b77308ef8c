"""The probes that ask the remote and GitHub, side by side."""

import shutil
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import Struct

from cockpit.loops import probes
from cockpit.model.errors import Refused
from cockpit.model.evidence import Probe
from cockpit.model.forge import RemoteError
from cockpit.model.github import Deployment, DeploymentStatus, PullRequest
from cockpit.model.text import count
from cockpit.tasks import landing, repairs
from cockpit.tasks.forge import sync
from cockpit.tasks.forge.connection import connect, is_needed
from cockpit.workspace.github import address, ci
from cockpit.workspace.github.client import Client
from cockpit.workspace.remote import Remote
from cockpit.workspace.workspace import Workspace

FRESH = 60.0  # seconds for which GitHub's answers about one commit serve the fires that follow
DEPLOYMENTS = 5  # looked at to find one that succeeded


class Answers(Struct):
    at: float
    tip: str
    probes: list[Probe]


def run(ws: Workspace, replaced: Collection[str]) -> list[Probe]:
    """`replaced` names those that have a command of their own. The trunk follows the remote in any case."""
    tip, deadline = ws.tip(), time.monotonic() + probes.REMOTE_TIMEOUT
    found: list[Probe] = []
    try:
        remote = Remote(ws, probes.REMOTE_TIMEOUT)
        with ThreadPoolExecutor(1) as pool:
            fetching = pool.submit(remote.fetch_trunk)
            found = _from_github(ws, tip, replaced, deadline)
        theirs = fetching.result()
    except RemoteError as error:
        return [*found, Probe("trunk_sync", "unknown", str(error))]
    with landing.locked(ws) as lock:
        standing = sync.follow(ws, remote, theirs, lock)
    if ws.tip() != tip:  # the answers were about the trunk as it was
        found = _from_github(ws, ws.tip(), replaced, deadline)
    return [*found, Probe("trunk_sync", "pass" if standing.in_step else "fail", standing.detail)]


def _from_github(ws: Workspace, tip: str, replaced: Collection[str], deadline: float) -> list[Probe]:
    earlier = ws.ledger.fact("github-probes", Answers)
    if earlier and earlier.tip == tip and 0 <= ws.clock() - earlier.at < FRESH:
        return earlier.probes
    names = [name for name in _ON_GITHUB if name not in replaced]
    try:
        if address.find(ws) is None or not (is_needed(ws) or shutil.which("gh")):
            return []
    except RemoteError as error:
        return [Probe(name, "unknown", str(error)) for name in names]
    with connect(ws) as github, ThreadPoolExecutor(len(_ON_GITHUB)) as pool:
        github.deadline = deadline
        found = [probe for probe in pool.map(partial(_ask, github), names) if probe]
    ws.ledger.remember("github-probes", Answers(ws.clock(), tip, found))
    return found


def _ask(github: Client, name: str) -> Probe | None:
    try:
        return _ON_GITHUB[name](github)
    except Refused as error:
        return Probe(name, "unknown", str(error))


def _ci(github: Client) -> Probe:
    checks = ci.checks(github, f"heads/{github.ws.trunk}")
    return Probe("ci", checks.status, f"{repairs.ON_GITHUB}{checks.detail}")


def _review_backlog(github: Client) -> Probe | None:
    if github.ws.config.land != "pr":
        return None
    waiting = sum(not pull.draft for pull in github.every("pulls?state=open", PullRequest))
    many = waiting >= probes.BACKLOG
    return Probe("review_backlog", "fail" if many else "pass", f"{count(waiting, 'pull request')} open")


def _deploy_lag(github: Client) -> Probe | None:
    deployments = github.get(f"deployments?environment=production&per_page={DEPLOYMENTS}", list[Deployment])
    for deployment in deployments:  # newest first, as are their statuses
        statuses = github.get(f"deployments/{deployment.id}/statuses?per_page=1", list[DeploymentStatus])
        if statuses and statuses[0].state == "success":
            return probes.deploy_lag(github.ws, deployment.sha)
    if deployments:
        return Probe("deploy_lag", "unknown", "none of the latest deployments to production succeeded")
    return None


# None leaves the answer to the local probe.
_ON_GITHUB: dict[str, Callable[[Client], Probe | None]] = {
    "ci": _ci,
    "review_backlog": _review_backlog,
    "deploy_lag": _deploy_lag,
}
