"""Runs the workspace's checks and metrics in a worktree."""

from collections.abc import Callable, Iterable, Sequence

from cockpit.box.process import as_argv
from cockpit.config.schema import Check, Metric, as_text
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Change, Measurement, Reading, Result
from cockpit.model.text import duration, one_line, trim
from cockpit.rules import metrics, runners, suites
from cockpit.workspace.measuring import junit, services
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts
from cockpit.workspace.worktrees.worktree import Worktree

FIRST_TIMEOUT = 30 * 60.0  # with no baseline to go by
SHORTEST_TIMEOUT = 60.0
SLOWDOWN = 10


def timeout_after(baseline: Result | Reading | None) -> float:
    """A run that broke off says nothing about how long a whole one takes. A metric that hung gets the least."""
    if baseline is None:
        return FIRST_TIMEOUT
    if isinstance(baseline, Result):
        broke_off = baseline.status == "unknown" or suites.holds_up_builds(baseline)
    else:
        broke_off = baseline.value is None and baseline.exit_status is not None
    return FIRST_TIMEOUT if broke_off else max(SHORTEST_TIMEOUT, SLOWDOWN * baseline.seconds)


def measure(commit: CleanCheckouts, trail: Trail) -> Measurement:
    """Of a commit that has no other to be held against."""
    nothing, config = Measurement(), commit.ws.config
    results = run_checks(commit, nothing, trail)
    return Measurement(results, read_metrics(commit, config.metrics, nothing, trail), commit.ws.clock())


def run_checks(
    commit: CleanCheckouts,
    baseline: Measurement,
    trail: Trail,
    unlocked: Sequence[Change] = (),
    confirm: Callable[[str, Result], None] = lambda name, result: None,
) -> dict[str, Result]:
    """`confirm` gets each first run, and may bring `baseline` up to date before that run is held against it."""
    config = commit.ws.config
    results: dict[str, Result] = {}
    for number, (name, check) in enumerate(config.checks.items(), 1):
        trail.doing(f"check {number} of {len(config.checks)}: {name}")
        tree = commit.fresh() if number == 1 else commit.unedited()
        result = run_check(tree, name, check, baseline.checks.get(name))
        confirm(name, result)
        before = baseline.checks.get(name)
        if suites.judge(result, before, unlocked).status == "fail":
            # Afresh, or a check that mends what it finds would pass for a flake.
            tree = _afresh(commit, tree, results, trail)
            trail.doing(f"check {name} once more")
            result = suites.merged(result, run_check(tree, name, check, before))
        results[name] = result
        trail.note(
            "check", f"{name}: {result.status}{', flaky' * result.flaky} in {duration(result.seconds)}"
        )
    return results


def _afresh(commit: CleanCheckouts, used: Worktree, earlier: dict[str, Result], trail: Trail) -> Worktree:
    """A new checkout lacks what the earlier checks built, so they are run in it first."""
    tree = commit.fresh()
    for name in earlier if tree is not used else ():
        trail.doing(f"check {name}, for what it builds")
        run_check(tree, name, commit.ws.config.checks[name], earlier[name])
        tree = commit.unedited()
    return tree


def run_after_the_others(commit: CleanCheckouts, name: str, baseline: Measurement, trail: Trail) -> Result:
    """One check, after those before it, for what they build."""
    config = commit.ws.config.checks
    for other in list(config)[: list(config).index(name) + 1]:
        trail.doing(f"check {other}")
        result = run_check(commit.unedited(), other, config[other], baseline.checks.get(other))
    return result


def run_check(tree: Worktree, name: str, check: Check, before: Result | None = None) -> Result:
    try:
        with services.running(tree, check.services) as ports:
            if check.junit:
                junit.clear(tree, check.junit)
            ran = tree.run(as_argv(check.command), check.timeout or timeout_after(before), ports)
    except Unavailable as error:
        return Result(name, "unknown", str(error))
    detail = f"{ran.ending}\n{trim(ran.output.strip())}"
    try:
        tests = junit.read(tree, check.junit) if check.junit and ran.status is not None else None
    except junit.Unreadable as error:
        return Result(
            name, "unknown" if ran.status == 0 else "fail", f"{error}\n{detail}", seconds=ran.seconds
        )
    summary = runners.summary(tests, ran.output)
    if ran.status == 0 and "fail" not in (tests or {}).values():
        detail = "it wrote no JUnit report" if check.junit and tests is None else ""
        return Result(name, "pass", detail, seconds=ran.seconds, tests=tests, summary=summary)
    tests = None if check.security else tests  # it has to be clean, so no old failure is excused
    partial = bool(check.junit and runners.cut_short(as_text(check.command), check.junit, ran.output))
    return Result(
        name,
        "fail",
        detail,
        seconds=ran.seconds,
        exit_status=ran.status,
        tests=tests,
        partial=partial,
        summary=summary,
    )


def read_metrics(
    commit: CleanCheckouts, names: Iterable[str], baseline: Measurement, trail: Trail
) -> dict[str, Reading]:
    readings = {}
    for name in names:
        tree = commit.untouched()
        trail.doing(f"metric {name}")
        reading = readings[name] = _read(tree, tree.ws.config.metrics[name], baseline.metrics.get(name))
        trail.note("metric", f"{name}: {metrics.shown(reading.value)} {reading.detail}".rstrip())
    return readings


def _read(tree: Worktree, metric: Metric, before: Reading | None) -> Reading:
    try:
        with services.running(tree, metric.services) as ports:
            ran = tree.run(as_argv(metric.command), metric.timeout or timeout_after(before), ports)
    except Unavailable as error:
        return Reading(None, one_line(str(error), 300), exit_status=1)
    if ran.status != 0:
        return Reading(
            None, f"{ran.ending}, having printed `{one_line(ran.output[-300:], 300)}`", exit_status=ran.status
        )
    reading = metrics.read(ran.stdout)
    reading.seconds = ran.seconds
    return reading
