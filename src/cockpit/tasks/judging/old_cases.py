"""Tests that are older than a candidate, and that neither its steps nor the checks would run as they were."""

from collections.abc import Sequence

from msgspec.structs import replace

from cockpit.config.schema import CONFIG_FILE
from cockpit.model.evidence import Change, Measurement, Result
from cockpit.model.records import Plan
from cockpit.rules import acceptance, suites
from cockpit.rules.paths import matches
from cockpit.tasks.planning import collection
from cockpit.workspace.measuring import checks, steps
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts


def of_extended_files(
    candidate: CleanCheckouts,
    tip: str,
    plan: Plan,
    baseline: Measurement,
    unlocked: Sequence[Change],
    trail: Trail,
) -> list[Result]:
    """Where the planner added to a test file, the trunk's version of that file has to pass too."""
    ws, paths = candidate.ws, [path for path in plan.test_paths if path != CONFIG_FILE]
    extended = _locked(plan, plan.extended)
    if not extended:
        return []
    label, suite = f"the trunk's own cases in {', '.join(extended)}", ws.config.checks.get("tests")
    runnable = acceptance.holding_tests(plan.contract, extended)
    own_steps = [acceptance.step_for(path, plan.contract, paths, suite) for path in runnable]
    on_trunk = baseline.checks.get("tests")
    is_quick = runnable == extended and all(own_steps) and (on_trunk is None or on_trunk.status == "pass")
    # New tests may need what was added to a helper, so they go while it is as the trunk has it.
    with candidate.swapped(
        ws.git.with_paths(candidate.commit, tip, extended if is_quick else _locked(plan, paths))
    ) as tree:
        ran = steps.run_steps(tree, list(filter(None, own_steps)), baseline, trail) if is_quick else []
        if not is_quick or any(result.status != "pass" for result in ran):
            # The whole suite has the last word, since it can tell old failures from new ones.
            ran = []
            for name in collection.suites_of(ws.config):
                before = baseline.checks.get(name)
                result = checks.run_check(tree, name, ws.config.checks[name], before)
                ran.append(suites.judge(result, before, unlocked))
    red = next((result for result in ran if result.status != "pass" and result.was != "fail"), None)
    return [Result(label, red.status, red.detail) if red else Result(label, "pass")]


def _locked(plan: Plan, paths: list[str]) -> list[str]:
    return [path for path in paths if not matches(plan.contract.unlocks, path)]


def of_shipped_contracts(
    candidate: CleanCheckouts, trunk: CleanCheckouts, baseline: Measurement, trail: Trail
) -> list[Result]:
    """The steps that stay in force. One that is red on the trunk as well is not the candidate's doing."""
    found = []
    for step in collection.steps_in_force(candidate.ws, candidate.commit):
        [result] = steps.run_twice_if_red(candidate, [step], [Result(step.label, "pass")], baseline, trail)
        if (
            result.status == "fail"
            and steps.run_steps(trunk.fresh(), [step], baseline, trail)[0].status == "fail"
        ):
            result = replace(result, status="pass", detail="it is red on the trunk too", was=None)
        found.append(result)
    return found
