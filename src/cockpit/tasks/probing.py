"""Builds the results of the probes whose data can come either from this machine or from GitHub."""

from cockpit.ledger.facts import Fact
from cockpit.model.evidence import Probe
from cockpit.model.text import count, one_line
from cockpit.workspace.workspace import Workspace

BACKLOG = 5  # `review_backlog` fails once this many candidates or pull requests wait

LATEST_PROBES = Fact("probes", list[Probe])  # the probe results of the latest fire


def review_backlog(number: int, noun: str, state: str) -> Probe:
    return Probe("review_backlog", "fail" if number >= BACKLOG else "pass", f"{count(number, noun)} {state}")


def deploy_lag(ws: Workspace, deployed: str) -> Probe:
    commit = ws.git.resolve(one_line(deployed)) if deployed else None
    if commit is None:
        return Probe("deploy_lag", "unknown", f"`{one_line(deployed, 60)}` is no commit of this repository")
    behind = int(ws.git("rev-list", "--count", f"{commit}..refs/heads/{ws.trunk}"))
    return Probe("deploy_lag", "fail" if behind else "pass", f"{count(behind, 'commit')} not deployed")
