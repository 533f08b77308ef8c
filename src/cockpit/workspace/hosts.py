"""The hosts that boxes may reach: those that the trunk used when it was first measured, and those allowed since."""

from collections.abc import Iterable

from msgspec import Struct

from cockpit.ledger.facts import Fact
from cockpit.model.hosts import Host
from cockpit.rules.reach import Reach
from cockpit.workspace.workspace import Workspace


class Learnt(Struct):
    public: list[str] = []
    indexes: list[str] = []  # configured package indexes, which may have private addresses
    checked: float | None = None  # when the checks last ran with public hosts open; None if only `setup` has
    # Every check passed in that run, so none can have stopped before it reached a host that it needs.
    is_complete: bool = False


_LEARNT = Fact("hosts", Learnt)
_ALLOWED = Fact("allowed-hosts", list[str])  # the hosts that the operator allowed in a decision


def reach(ws: Workspace, *, learning: bool = False) -> Reach | None:
    """Returns what a box may reach, or None if the network is open."""
    if not ws.config.box.is_closed:
        return None
    known = learnt(ws) or Learnt()
    trusted = [*ws.config.box.allow, *map(Host.read, known.indexes)]
    if learning:
        from cockpit.workspace import indexes

        trusted += indexes.configured(ws)
    return Reach(tuple(trusted), tuple(map(Host.read, [*known.public, *allowed(ws)])), all_public=learning)


def learnt(ws: Workspace) -> Learnt | None:
    return _LEARNT.get(ws.ledger)


def allowed(ws: Workspace) -> list[str]:
    return _ALLOWED.get(ws.ledger) or []


def allow(ws: Workspace, hosts: Iterable[str]) -> None:
    with ws.ledger.transaction():
        _ALLOWED.set(ws.ledger, sorted({*allowed(ws), *hosts}))


def were_never_learnt(ws: Workspace) -> bool:
    """Whether the trunk's checks have yet to run with public hosts open."""
    return ws.config.box.is_closed and (learnt(ws) or Learnt()).checked is None


def may_be_learnt(ws: Workspace) -> bool:
    """Whether the trunk's next measurement may reach any public host.

    Learning ends once a measurement passes every check, or once a task has landed after the last measurement.
    """
    known = learnt(ws) or Learnt()
    if not ws.config.box.is_closed or known.is_complete:
        return False
    landing = ws.ledger.moves.last(state="landed")
    return known.checked is None or landing is None or landing.at < known.checked


def remember(ws: Workspace, reached: Iterable[Host]) -> None:
    """Adds the hosts that a box has reached while learning."""
    from cockpit.workspace import indexes

    new = [host for host in reached if not Reach(tuple(ws.config.box.allow)).trusts(host)]
    configured = Reach(tuple(indexes.configured(ws) if new else ()))
    with ws.ledger.transaction():
        known = learnt(ws) or Learnt()
        known.indexes = sorted({*known.indexes, *(str(host) for host in new if configured.trusts(host))})
        known.public = sorted({*known.public, *map(str, new)} - set(known.indexes))
        _LEARNT.set(ws.ledger, known)


def note_measurement(ws: Workspace, *, is_green: bool) -> None:
    with ws.ledger.transaction():
        known = learnt(ws) or Learnt()
        known.checked, known.is_complete = ws.clock(), is_green
        _LEARNT.set(ws.ledger, known)
