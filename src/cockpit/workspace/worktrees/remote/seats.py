"""Gives this process one seat on a worker, which all its worktrees share.

With a seat for each worktree, a fire that compares two commits could wait for a CPU that it holds itself.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cockpit.box.workers import cluster, seat
from cockpit.box.workers.cluster import Worker
from cockpit.box.workers.seat import Seat, Unfit
from cockpit.config.schema import Workers
from cockpit.model.errors import NoWorker
from cockpit.model.limits import MB
from cockpit.model.redaction import is_ordinary
from cockpit.model.vendors import KEY_NAMES
from cockpit.rules.file_secrets import is_secret_name
from cockpit.workspace import copied_secrets
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

LINGER = 2.0  # seconds for which an unused seat is kept, since the checks follow a build at once
_MODEL_SECRETS = KEY_NAMES | {"CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"}


class _Shared:
    lock = threading.RLock()
    seat: Seat | None = None
    users = 0
    giving_up: threading.Timer | None = None


@contextmanager
def taken(ws: Workspace, trail: Trail) -> Iterator[Seat]:
    """Yields the seat, which lasts at least as long as the block. Raises `NoWorker` if none can be had."""
    assert ws.config.workers
    with _Shared.lock:
        if _Shared.giving_up:
            _Shared.giving_up.cancel()
        # A lost seat is not replaced while it is in use, since the work on it must end first.
        if _Shared.seat is None or (_Shared.seat.has_ended and not _Shared.users):
            _Shared.seat = _placed(ws.config.workers, trail)
        ours = _Shared.seat
        ours.withheld = withheld(ws)
        _Shared.users += 1
    try:
        yield ours
    finally:
        with _Shared.lock:
            _Shared.users -= 1
            if not _Shared.users:
                _Shared.giving_up = threading.Timer(LINGER, _end_if_unused, [ours])
                _Shared.giving_up.daemon = True
                _Shared.giving_up.start()


def _end_if_unused(ours: Seat) -> None:
    with _Shared.lock:
        if not _Shared.users:
            ours.end()


def _placed(wanted: Workers, trail: Trail) -> Seat:
    before = trail.is_doing
    trail.doing("waiting for a worker")
    unfit: dict[Worker, str] = {}
    while True:
        workers = cluster.workers(wanted.ray)
        suitable = [one for one in workers if one not in unfit and has_room(one, wanted)]
        if not suitable:
            raise NoWorker(_why_none(wanted, workers, unfit))
        try:
            found = seat.among(suitable, wanted.cpus, wanted.memory, trail.pulse)
        except Unfit as error:
            worker, why = error.args
            unfit[worker] = why
            trail.note("worker", f"{worker.name} is not used: {why}")
        else:
            trail.doing(before)
            return found


def has_room(worker: Worker, wanted: Workers) -> bool:
    return worker.cpus >= wanted.cpus and worker.memory >= wanted.memory


def _why_none(wanted: Workers, workers: Sequence[Worker], unfit: dict[Worker, str]) -> str:
    if unfit:
        return "; ".join(f"the worker {worker.name} is not used: {why}" for worker, why in unfit.items())
    if workers:
        return (
            f"no worker has the {wanted.cpus:g} CPUs and {wanted.memory / MB:.0f} MB that [workers] asks for"
        )
    return f"the cluster at {wanted.ray} has no worker; start one"


def withheld(ws: Workspace) -> dict[bytes, str]:
    """Returns the models' keys and logins, and the agents' other secrets, each with its name."""
    names = set(_MODEL_SECRETS)
    found = {os.environ.get(name, ""): name for name in names}
    for agent in ws.config.agents.values():
        own = {name: os.environ.get(name, "") for name in agent.pass_env} | agent.env
        found |= {value: name for name, value in own.items() if is_secret_name(name)}
        names.update(filter(is_secret_name, own))
    found |= {value: name for value, name in copied_secrets.find(ws, ws.config.copy).items() if name in names}
    return {os.fsencode(value): name for value, name in found.items() if value and not is_ordinary(value)}
