"""Reruns a check on the trunk, so that a stale baseline neither excuses a failure nor makes a test look deleted."""

from cockpit.config.schema import as_text
from cockpit.model.contract import Step
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Result
from cockpit.rules import suites
from cockpit.tasks import baselines, known_tests
from cockpit.tasks.judging.trial import Trial
from cockpit.workspace.measuring import checks, steps
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts

FILES = 3  # the most test files to rerun one by one; with more, running the whole check is quicker


def confirm(trial: Trial, name: str, now: Result) -> None:
    """Reruns check `name` on the trunk if the candidate's result `now` repeats a baseline failure or lacks a test."""
    trunk, baseline = trial.trunk, trial.baseline
    before = baseline.checks.get(name)
    if before is None or now.tests is None:
        return
    old = suites.old_failures(now, before)
    has_lost_tests = suites.has_lost_tests(now, before, trial.unlocked)
    if not has_lost_tests and (not old or _still_fail(trunk, name, old, before)):
        return
    trial.trail.note("check", f"{name} once more on the trunk, to see what it shows now")
    again = checks.run_after_the_others(trunk, name, baseline, trial.trail)
    if again.status == "unknown":
        raise Unavailable(f"the check {name} cannot run on the trunk: {again.detail}")
    baseline.checks[name] = suites.confirmed(before, again)
    baselines.keep(trunk.ws, trunk.commit, baseline)


def _still_fail(trunk: CleanCheckouts, name: str, tests: list[str], before: Result) -> bool:
    """Whether `tests` still fail on the trunk when only their files are run. False if the files cannot run alone."""
    ws, tip, check = trunk.ws, trunk.commit, trunk.ws.config.checks[name]
    # Only the first check qualifies, since a later check's tests may need what an earlier check builds.
    if name != next(iter(ws.config.checks)) or not (check.runner or "pytest" in as_text(check.command)):
        return False
    files = known_tests.files_of(ws, tip, tests, known_tests.every(ws, tip))
    if len(files) < len(tests) or len(set(files.values())) > FILES:
        return False
    failing: set[str] = set()
    for test, path in files.items():
        if test not in failing:
            step = Step(path, type="test")
            ran = steps.run_tests(trunk.unedited(), step, check, checks.timeout_after(before)).tests or {}
            failing |= {one for one, status in ran.items() if status == "fail"}
        if test not in failing:
            return False
    return True
