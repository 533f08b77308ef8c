"""Asks the remote and GitHub, side by side."""

import shutil
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from cockpit.model.errors import Refused
from cockpit.model.evidence import Probe
from cockpit.model.forge import RemoteError
from cockpit.tasks import landing
from cockpit.tasks.forge import sync
from cockpit.tasks.forge.connection import connect
from cockpit.workspace.github import address
from cockpit.workspace.github.client import Client
from cockpit.workspace.remote import Remote
from cockpit.workspace.workspace import Workspace

FRESH = 60.0  # seconds for which GitHub's answers about one commit serve the fires that follow
Questions = Mapping[str, Callable[[Client], Probe | None]]


class Answers(Struct):
    at: float
    tip: str
    probes: list[Probe]


def run(ws: Workspace, questions: Questions, timeout: float) -> list[Probe]:
    """The trunk follows the remote on the way."""
    tip, deadline = ws.tip(), time.monotonic() + timeout
    found: list[Probe] = []
    try:
        remote = Remote(ws, timeout)
        with ThreadPoolExecutor(1) as pool:
            fetching = pool.submit(remote.fetch_trunk)
            found = _from_github(ws, tip, questions, deadline)
        theirs = fetching.result()
    except RemoteError as error:
        return [*found, Probe("trunk_sync", "unknown", str(error))]
    with landing.locked(ws) as lock:
        standing = sync.follow(ws, remote, theirs, lock)
    if ws.tip() != tip:  # the answers were about the trunk as it was
        found = _from_github(ws, ws.tip(), questions, deadline)
    return [*found, Probe("trunk_sync", "pass" if standing.in_step else "fail", standing.detail)]


def _from_github(ws: Workspace, tip: str, questions: Questions, deadline: float) -> list[Probe]:
    earlier = ws.ledger.fact("github-probes", Answers)
    if earlier and earlier.tip == tip and 0 <= ws.clock() - earlier.at < FRESH:
        return earlier.probes
    try:
        if address.find(ws) is None or not (address.is_needed(ws) or shutil.which("gh")):
            return []
    except RemoteError as error:
        return [Probe(name, "unknown", str(error)) for name in questions]

    def ask(name: str) -> Probe | None:
        try:
            return questions[name](github)
        except Refused as error:
            return Probe(name, "unknown", str(error))

    with connect(ws) as github, ThreadPoolExecutor() as pool:
        github.deadline = deadline
        found = [probe for probe in pool.map(ask, questions) if probe]
    ws.ledger.remember("github-probes", Answers(ws.clock(), tip, found))
    return found
