"""Each commit's checks and metrics, measured once."""

from cockpit.ledger import locks
from cockpit.model.evidence import Measurement
from cockpit.tasks import decisions
from cockpit.workspace import checks, pristine
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

NAMING = 2  # goes up when tests are named otherwise in results, so that each commit is measured again


def cached(ws: Workspace, commit: str) -> Measurement | None:
    return ws.ledger.fact(_name(ws, commit), Measurement)


def keep(ws: Workspace, commit: str, measurement: Measurement) -> None:
    ws.ledger.remember(_name(ws, commit), measurement)


def forget(ws: Workspace) -> None:
    ws.ledger.forget("baseline:*")


def of(ws: Workspace, commit: str, trail: Trail, *, afresh: bool = False) -> Measurement:
    """Each fire tries once more what was unknown. Raises `Unavailable` if the box or the setup fails."""
    retry = trail.first_time(f"baseline {commit}")
    while True:
        with locks.attempt(ws.lock("baseline"), patience=0.2) as taken:
            known = None if afresh else cached(ws, commit)
            if known and not (retry and (_unknown_checks(known) or _unknown_metrics(known))):
                return known
            if taken:
                return _measure(ws, commit, known, trail)
        trail.doing("waiting for another fire's baseline")
        trail.pulse()


def _measure(ws: Workspace, commit: str, known: Measurement | None, trail: Trail) -> Measurement:
    if not ws.config.checks and not ws.config.metrics:
        return Measurement(at=ws.clock())
    trail.note("baseline", f"measuring {commit[:10]}")
    with pristine.checkouts(ws, commit, trail) as checkouts:
        if known is None or _unknown_checks(known):
            known = checks.measure(checkouts, trail)
        else:
            known.metrics |= checks.read_metrics(checkouts, _unknown_metrics(known), known, trail)
    keep(ws, commit, known)
    return known


def _unknown_checks(measurement: Measurement) -> bool:
    return any(result.status == "unknown" for result in measurement.checks.values())


def _unknown_metrics(measurement: Measurement) -> list[str]:
    return [name for name, reading in measurement.metrics.items() if reading.value is None]


def _name(ws: Workspace, commit: str) -> str:
    """A commit that changes the config was measured under the old one, so the config is part of the name."""
    config = ws.config
    commands = [(name, check.command, check.junit, check.services) for name, check in config.checks.items()]
    metrics = [(name, metric.command, metric.services) for name, metric in config.metrics.items()]
    services = [service.start for service in config.services.values()]
    return f"baseline:{commit}:{decisions.digest(ws, NAMING, config.setup, commands, metrics, services)}"
