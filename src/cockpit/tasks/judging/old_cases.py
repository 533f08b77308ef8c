"""Runs older tests: those that the steps and checks would miss or run only as edited, and the trunk's once more."""

from msgspec.structs import replace

from cockpit.config.schema import CONFIG_FILE, as_text
from cockpit.model.contract import Step
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Result
from cockpit.model.records import Plan
from cockpit.rules import acceptance, suites
from cockpit.rules.paths import matches
from cockpit.tasks import baselines, known_tests
from cockpit.tasks.judging.trial import Trial
from cockpit.tasks.planning import collection
from cockpit.workspace import machine
from cockpit.workspace.measuring import checks, steps
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts

FILES = 3  # the most test files to rerun one by one; with more, running the whole check is quicker


def of_extended_files(trial: Trial) -> list[Result]:
    """Runs the trunk's version of each test file that the planner edited, since the candidate must pass that too."""
    candidate, plan, baseline = trial.candidate, trial.plan, trial.baseline
    ws, paths = candidate.ws, [path for path in plan.test_paths if path != CONFIG_FILE]
    extended = _locked(plan, plan.extended)
    if not extended:
        return []
    label, suite = f"the trunk's own cases in {', '.join(extended)}", ws.config.checks.get("tests")
    runnable = acceptance.holding_tests(plan.contract, extended)
    own_steps = [acceptance.step_for(path, plan.contract, paths, suite) for path in runnable]
    on_trunk = baseline.checks.get("tests")
    is_quick = runnable == extended and all(own_steps) and (on_trunk is None or on_trunk.status == "pass")
    # New tests may need what the planner added to a helper file, so they are removed when helpers are put back.
    taken_back = extended if is_quick else _locked(plan, paths)
    with candidate.swapped(ws.git.with_paths(candidate.commit, trial.trunk.commit, taken_back)) as tree:
        ran = trial.run_steps(tree, list(filter(None, own_steps))) if is_quick else []
        if not is_quick or any(result.status != "pass" for result in ran):
            # The whole suite decides, since its baseline tells old failures from new ones.
            ran = []
            for name in collection.suites_of(ws.config):
                result = checks.run_check(tree, name, ws.config.checks[name], baseline.checks.get(name))
                ran.append(trial.judge(name, result))
    red = next((result for result in ran if result.status != "pass" and result.was != "fail"), None)
    return [Result(label, red.status, red.detail) if red else Result(label, "pass")]


def _locked(plan: Plan, paths: list[str]) -> list[str]:
    return [path for path in paths if not matches(plan.contract.unlocks, path)]


def of_shipped_contracts(trial: Trial) -> list[Result]:
    """Runs the verify steps of shipped tasks whose tests no check runs. A step that is red on the trunk is excused."""
    found = []
    for step in collection.steps_in_force(trial.candidate.ws, trial.candidate.commit):
        [result] = trial.run_twice_if_red(trial.candidate, [step], [Result(step.label, "pass")])
        if result.status == "fail" and trial.run_steps(trial.trunk.fresh(), [step])[0].status == "fail":
            result = replace(result, status="pass", detail="it is red on the trunk too", was=None)
        found.append(result)
    return found


def confirm(trial: Trial, name: str, now: Result) -> None:
    """Reruns check `name` on the trunk if the candidate's result `now` repeats a baseline failure or lacks a test."""
    # A stale baseline must neither excuse a failure nor make a test look deleted.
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
            tree = trunk.unedited()
            with machine.in_turn(ws, tree.trail, exclusive=check.exclusive):
                ran = steps.run_tests(tree, step, check, checks.timeout_after(before)).tests or {}
            failing |= {one for one, status in ran.items() if status == "fail"}
        if test not in failing:
            return False
    return True
