"""A lease is the lock that keeps a loop to one fire at a time. A separate lock shows whether a given fire is alive."""

from collections.abc import Iterator
from contextlib import contextmanager

from cockpit.ledger import locks
from cockpit.model.errors import Refused
from cockpit.workspace.workspace import Workspace


class Busy(Refused):
    """The loop is already firing."""


@contextmanager
def held(ws: Workspace, loop: str) -> Iterator[None]:
    with locks.attempt(ws.lease(loop), patience=0.5) as taken:
        if not taken:
            raise Busy(f"the {loop} is already firing; `cockpit logs -f {loop}` follows it")
        yield


def is_taken(ws: Workspace, loop: str) -> bool:
    return locks.is_held(ws.lease(loop))
