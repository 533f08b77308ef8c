"""Runs, in parallel, the probes that need the remote or GitHub: trunk sync, CI, review backlog and deploy lag."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec import Struct

from cockpit.forge import sync
from cockpit.forge.connection import connect
from cockpit.forge.github import address, ci
from cockpit.forge.github.client import Client
from cockpit.forge.github.replies import Deployment, DeploymentStatus, PullRequest
from cockpit.forge.records import RemoteError
from cockpit.forge.remote import Remote
from cockpit.ledger.facts import Fact
from cockpit.model.errors import Refused
from cockpit.model.evidence import GitHubProbe, Probe
from cockpit.tasks import probing, repairs
from cockpit.tasks.landing import landing
from cockpit.workspace.workspace import Workspace

FRESH = 60.0  # Later fires reuse GitHub's answers about a commit for this many seconds.
DEPLOYMENTS = 5  # This many of the latest deployments are searched for one that succeeded.


class Answers(Struct):
    at: float
    tip: str
    probes: list[GitHubProbe]


_ANSWERS = Fact("github-probes", Answers)


def run(ws: Workspace, names: list[str], timeout: float) -> list[Probe]:
    """Runs the named probes, and also fast-forwards the local trunk to the remote's."""
    tip, deadline = ws.tip(), time.monotonic() + timeout
    found: list[Probe] = []
    questions = [name for name in _QUESTIONS if name in names]
    try:
        remote = Remote(ws, timeout)
        with ThreadPoolExecutor(1) as pool:
            fetching = pool.submit(remote.fetch_trunk)
            found = _from_github(ws, tip, questions, deadline)
        theirs = fetching.result()
    except RemoteError as error:
        return [*found, Probe("trunk_sync", "unknown", str(error))]
    with landing.locked(ws) as lock:
        comparison = sync.follow(ws, remote, theirs, lock)
    if ws.tip() != tip:  # The trunk has moved, so GitHub's answers are about the wrong commit.
        found = _from_github(ws, ws.tip(), questions, deadline)
    return [*found, Probe("trunk_sync", "pass" if comparison.in_step else "fail", comparison.detail)]


def _from_github(ws: Workspace, tip: str, questions: list[str], deadline: float) -> list[Probe]:
    earlier = _ANSWERS.get(ws.ledger)
    if earlier and earlier.tip == tip and 0 <= ws.clock() - earlier.at < FRESH:
        return list(earlier.probes)
    try:
        if address.find(ws) is None or not (address.is_needed(ws) or shutil.which("gh")):
            return []
    except RemoteError as error:
        return [Probe(name, "unknown", str(error)) for name in questions]

    def ask(name: str) -> Probe | None:
        try:
            return _QUESTIONS[name](github)
        except Refused as error:
            return Probe(name, "unknown", str(error))

    with connect(ws) as github, ThreadPoolExecutor() as pool:
        github.deadline = deadline
        found = [GitHubProbe(one.name, one.status, one.detail) for one in pool.map(ask, questions) if one]
        if any((probe.name, probe.status) == ("ci", "fail") for probe in found):
            _keep_ci_output(github, tip)
    _ANSWERS.set(ws.ledger, Answers(ws.clock(), tip, found))
    return list(found)


def _keep_ci_output(github: Client, tip: str) -> None:
    """Fetches the logs of a red trunk for its repair task, once for each tip."""
    if repairs.ci_output(github.ws, tip) is None:
        with suppress(RemoteError):
            if failed := ci.checks(github, tip, on_trunk=True).failed:
                repairs.keep_ci_output(github.ws, tip, ci.evidence(github, failed))


def _ci(github: Client) -> Probe:
    checks = ci.checks(github, f"heads/{github.ws.trunk}", on_trunk=True)
    return Probe("ci", checks.status, f"on GitHub, {checks.detail}")


def _review_backlog(github: Client) -> Probe | None:
    if github.ws.config.land != "pr":
        return None
    ready = [pull for pull in github.every("pulls?state=open", PullRequest) if not pull.draft]
    return probing.review_backlog(len(ready), "pull request", "open")


def _deploy_lag(github: Client) -> Probe | None:
    deployments = github.get(f"deployments?environment=production&per_page={DEPLOYMENTS}", list[Deployment])
    for deployment in deployments:  # GitHub lists deployments and their statuses newest first.
        statuses = github.get(f"deployments/{deployment.id}/statuses?per_page=1", list[DeploymentStatus])
        if statuses and statuses[0].state == "success":
            return probing.deploy_lag(github.ws, deployment.sha)
    if deployments:
        return Probe("deploy_lag", "unknown", "none of the latest deployments to production succeeded")
    return None


_QUESTIONS = {"deploy_lag": _deploy_lag, "review_backlog": _review_backlog, "ci": _ci}
