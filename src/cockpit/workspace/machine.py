"""Shares each machine between fires: a metric gets it to itself, and `exclusive` checks take turns."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path

from cockpit.ledger import locks
from cockpit.model.hashes import sha256
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

NOTICE = 0.3  # seconds within which a running agent's fire notices a measurement, and suspends the agent

_is_measuring = ContextVar("is_measuring", default=False)


@contextmanager
def shared(ws: Workspace, trail: Trail, worker: str | None) -> Iterator[None]:
    """Lets one of cockpit's commands run beside others, but not beside a metric."""
    with ExitStack() as stack:
        if ws.config.metrics and not _is_measuring.get():
            # A metric that waits holds the door, so that a stream of new commands cannot keep it out for ever.
            with trail.waiting_for(_lock(ws, "door", worker), "another fire's metric", shared=True):
                stack.enter_context(locks.waiting(_lock(ws, "commands", worker), trail.pulse, shared=True))
        yield


@contextmanager
def alone(ws: Workspace, trail: Trail, worker: str | None) -> Iterator[None]:
    """Waits for cockpit's other commands to end, and starts no more. Agents run long, so they are suspended instead."""
    with (
        trail.waiting_for(_lock(ws, "door", worker), "another fire's metric"),
        trail.waiting_for(_lock(ws, "commands", worker), "the machine, to measure a metric"),
        locks.hold(_lock(ws, "measuring", worker)),
    ):
        if any(fire.agent and fire.pid != os.getpid() for fire in ws.ledger.fires.running()):
            time.sleep(NOTICE)
        before = _is_measuring.set(True)
        try:
            yield
        finally:
            _is_measuring.reset(before)


def is_measuring(ws: Workspace, worker: str | None) -> bool:
    return bool(ws.config.metrics) and locks.is_held(_lock(ws, "measuring", worker))


def in_turn(ws: Workspace, trail: Trail, *, exclusive: bool) -> AbstractContextManager[None]:
    """With `exclusive`, waits until no other fire runs such a check. All take turns, as they may share a server."""
    if not exclusive:
        return nullcontext()
    return trail.waiting_for(_lock(ws, "exclusive"), "another fire's exclusive check")


def _lock(ws: Workspace, name: str, worker: str | None = None) -> Path:
    # These are taken often, and in the state folder each time would wake every process that watches the ledger.
    ws.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return ws.work_dir / (f"{name}-{sha256(worker)[:8]}.lock" if worker else f"{name}.lock")
