"""Runs the workspace's checks and metrics in a worktree."""

from collections.abc import Iterable, Sequence

from cockpit.config.schema import Check, Metric
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Measurement, Reading, Result
from cockpit.model.text import duration, one_line, trim
from cockpit.rules import metrics, suites
from cockpit.workspace import junit, services
from cockpit.workspace.pristine import Pristine
from cockpit.workspace.process import as_argv
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktree import Worktree

FIRST_TIMEOUT = 30 * 60.0  # with no baseline to go by
SHORTEST_TIMEOUT = 60.0
SLOWDOWN = 10


def timeout_after(baseline: Result | Reading | None) -> float:
    return FIRST_TIMEOUT if baseline is None else max(SHORTEST_TIMEOUT, SLOWDOWN * baseline.seconds)


def measure(
    commit: Pristine, baseline: Measurement, trail: Trail, unlocked: Sequence[str] = ()
) -> Measurement:
    config, results = commit.ws.config, {}
    commit.fresh()
    for number, (name, check) in enumerate(config.checks.items(), 1):
        trail.doing(f"check {number} of {len(config.checks)}: {name}")
        before = baseline.checks.get(name)
        result = run_check(commit.latest(), name, check, before)
        if suites.judge(result, before, unlocked).status == "fail":
            # Afresh, or a check that mends what it finds would pass for a flake.
            tree = commit.fresh()
            trail.doing(f"check {name} once more")
            result = suites.merged(result, run_check(tree, name, check, before))
        results[name] = result
        trail.note(
            "check", f"{name}: {result.status}{', flaky' * result.flaky} in {duration(result.seconds)}"
        )
    return Measurement(
        results, read_metrics(commit.latest(), config.metrics, baseline, trail), commit.ws.clock()
    )


def run_check(tree: Worktree, name: str, check: Check, before: Result | None = None) -> Result:
    try:
        with services.running(tree, check.services) as ports:
            if check.junit:
                junit.clear(tree, check.junit)
            ran = tree.run(as_argv(check.command), check.timeout or timeout_after(before), ports)
    except Unavailable as error:
        return Result(name, "unknown", str(error))
    tests = junit.read(tree, check.junit) if check.junit and ran.status is not None else None
    if ran.status == 0 and "fail" not in (tests or {}).values():
        return Result(name, "pass", seconds=ran.seconds, tests=tests)
    tests = None if check.security else tests  # it has to be clean, so no old failure is excused
    return Result(name, "fail", f"{ran.ending}\n{trim(ran.output.strip())}", seconds=ran.seconds, tests=tests)


def read_metrics(
    tree: Worktree, names: Iterable[str], baseline: Measurement, trail: Trail
) -> dict[str, Reading]:
    readings = {}
    for name in names:
        trail.doing(f"metric {name}")
        reading = readings[name] = _read(tree, tree.ws.config.metrics[name], baseline.metrics.get(name))
        trail.note("metric", f"{name}: {metrics.shown(reading.value)} {reading.detail}".rstrip())
    return readings


def _read(tree: Worktree, metric: Metric, before: Reading | None) -> Reading:
    try:
        with services.running(tree, metric.services) as ports:
            ran = tree.run(as_argv(metric.command), metric.timeout or timeout_after(before), ports)
    except Unavailable as error:
        return Reading(None, one_line(str(error), 300))
    if ran.status != 0:
        return Reading(None, f"{ran.ending}, having printed `{one_line(ran.output[-300:], 300)}`")
    reading = metrics.read(ran.stdout)
    reading.seconds = ran.seconds
    return reading
