"""Runs the older tests that a candidate's verify steps and the checks would miss, or run only in an edited form."""

from msgspec.structs import replace

from cockpit.config.schema import CONFIG_FILE
from cockpit.model.evidence import Result
from cockpit.model.records import Plan
from cockpit.rules import acceptance
from cockpit.rules.paths import matches
from cockpit.tasks.judging.trial import Trial
from cockpit.tasks.planning import collection
from cockpit.workspace.measuring import checks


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
