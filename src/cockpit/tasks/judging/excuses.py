"""What the trunk's baseline says of a test may be out of date, so the trunk is asked again before it decides."""

from collections.abc import Sequence

from cockpit.config.schema import as_text
from cockpit.model.contract import Step
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Change, Measurement, Result
from cockpit.rules import suites
from cockpit.tasks import baselines, known_tests
from cockpit.workspace.measuring import checks, steps
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts

FILES = 3  # with old failures in more than these, the whole check is quicker


def confirm(
    trunk: CleanCheckouts,
    baseline: Measurement,
    unlocked: Sequence[Change],
    trail: Trail,
    name: str,
    now: Result,
) -> None:
    """Brings `baseline` up to date if the candidate's run `now` shares failures with it, or lacks tests of it."""
    before = baseline.checks.get(name)
    if before is None or now.tests is None:
        return
    old = suites.old_failures(now, before)
    if not suites.has_lost_tests(now, before, unlocked) and (
        not old or _still_fail(trunk, name, old, before)
    ):
        return
    trail.note("check", f"{name} once more on the trunk, to see what it shows now")
    again = checks.run_after_the_others(trunk, name, baseline, trail)
    if again.status == "unknown":
        raise Unavailable(f"the check {name} cannot run on the trunk: {again.detail}")
    baseline.checks[name] = suites.confirmed(before, again)
    baselines.keep(trunk.ws, trunk.commit, baseline)


def _still_fail(trunk: CleanCheckouts, name: str, tests: list[str], before: Result) -> bool:
    """Runs only their files, where the report tells which those are and the runner takes a file."""
    ws, tip, check = trunk.ws, trunk.commit, trunk.ws.config.checks[name]
    # On its own, a file may fail only for lack of what an earlier check builds.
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
