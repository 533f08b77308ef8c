"""Each commit's checks and metrics, measured once."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from cockpit.ledger import locks
from cockpit.ledger.facts import Fact
from cockpit.model.effects import TakeNote
from cockpit.model.evidence import Measurement, Result
from cockpit.model.records import Decision
from cockpit.rules import suites
from cockpit.tasks import decisions
from cockpit.workspace import hosts
from cockpit.workspace.measuring import checks
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import clean_checkouts

FORM = 3  # a version number; raise it when results are recorded differently, to measure each commit again

_WAITING = "waiting for another fire's baseline"
_BASELINE = Fact("baseline", Measurement)
STEPS_BEFORE = Fact("steps-before", list[Result])  # for each commit and plan: see `plans.steps_before`
TEST_FILES = Fact("test-files", list[str])  # for each commit: see `known_tests.reported`


def cached(ws: Workspace, commit: str) -> Measurement | None:
    return _fact(ws, commit).get(ws.ledger)


def keep(ws: Workspace, commit: str, measurement: Measurement) -> None:
    _fact(ws, commit).set(ws.ledger, measurement)


def stored(ws: Workspace) -> Iterator[tuple[str, int, Fact[Any]]]:
    """Yields each stored measurement as its commit, its size in bytes, and the fact that holds it."""
    for family in (_BASELINE, STEPS_BEFORE, TEST_FILES):
        for key, size in family.sizes(ws.ledger).items():
            yield key.partition(":")[0], size, family.of(key)


def of(ws: Workspace, commit: str, trail: Trail, *, afresh: bool = False) -> Measurement:
    """Returns the commit's baseline. Unknown results are retried once per fire. Raises `Unavailable` if setup fails."""
    retry, asked_at = trail.first_time(f"baseline {commit}"), ws.clock()

    def latest() -> tuple[Measurement | None, bool]:
        """Returns what can be kept of the stored baseline, and whether it will do as it is."""
        known = cached(ws, commit)
        if known and asked_at < known.at <= ws.clock():  # Another fire has measured it while this one waited.
            return known, True
        if known is None or afresh or (retry and hosts.were_never_learnt(ws)):
            return None, False
        return known, not (retry and (_unknown_checks(known) or _unknown_metrics(known)))

    while True:
        with locks.attempt(_lock(ws, commit)) as taken:
            known, will_do = latest()
            if known and will_do:
                return known
            if taken:
                return _measure(ws, commit, known, trail)
        if trail.is_doing != _WAITING:
            trail.doing(_WAITING)
        trail.pulse()
        time.sleep(0.05)


def measuring(ws: Workspace, commit: str, trail: Trail) -> AbstractContextManager[None]:
    """Makes the fires that need this commit's baseline wait for the caller to `keep` it, and not measure it too."""
    return trail.waiting_for(_lock(ws, commit), "another fire's baseline")


def _lock(ws: Workspace, commit: str) -> Path:
    """Returns the commit's lock. Commits that begin alike share one, so that the files are not without number."""
    folder = ws.work_dir / "baselines"
    ws.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    return folder / f"{commit[:3]}.lock"


def _measure(ws: Workspace, commit: str, known: Measurement | None, trail: Trail) -> Measurement:
    if not ws.config.checks and not ws.config.metrics:
        return Measurement(at=ws.clock())
    trail.note("baseline", f"measuring {commit[:10]}")
    # A commit in the train has not landed, and so is not trusted with every public host.
    learning = hosts.may_be_learnt(ws) and ws.git.is_ancestor(commit, ws.tip())
    with clean_checkouts.of(ws, commit, trail, learning=learning) as checkouts:
        if known is None or _unknown_checks(known):
            known = checks.measure(checkouts, trail)
        else:
            known.metrics |= checks.read_metrics(checkouts, _unknown_metrics(known), known, trail)
    if learning:
        hosts.note_measurement(ws, is_green=all(result.status == "pass" for result in known.checks.values()))
    for result in known.checks.values():
        if result.was_refused and suites.holds_up_builds(result):
            # The check failed after a host was refused. No repair task could mend that, so the operator is asked.
            result.status = "unknown"
        elif result.was_refused:
            _tell_of_unjudged_tests(ws, result)
    keep(ws, commit, known)
    return known


def _tell_of_unjudged_tests(ws: Workspace, check: Result) -> None:
    """Tests that fail on the trunk hold up no change. If the closed network may be why, the operator must know."""
    key = f"cut-off:{check.name}"
    if not ws.ledger.decisions.count(key=key):
        title = f"Tests of `{check.name}` fail on the trunk, perhaps for want of the network"
        decision = Decision("blocker", title, TakeNote(), key=key, detail=check.detail)
        decision.proposal = (
            "Until they pass there, they judge no change. If they need a server, add it to `box.allow`."
        )
        decisions.ask(ws, decision)


def _unknown_checks(measurement: Measurement) -> bool:
    return any(result.status == "unknown" for result in measurement.checks.values())


def _unknown_metrics(measurement: Measurement) -> list[str]:
    return [name for name, reading in measurement.metrics.items() if reading.value is None]


def _fact(ws: Workspace, commit: str) -> Fact[Measurement]:
    """Returns the fact that holds the baseline. Its key includes the config, so a new config means a new baseline."""
    config = ws.config
    commands = [(name, check.command, check.junit, check.services) for name, check in config.checks.items()]
    metrics = [(name, metric.command, metric.services) for name, metric in config.metrics.items()]
    services = [service.start for service in config.services.values()]
    return _BASELINE.of(commit, decisions.short_hash(ws, FORM, config.installs, commands, metrics, services))
