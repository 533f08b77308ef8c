"""Checks that a candidate that edits the harness passes with the trunk's too, and that the edited one finds faults."""

from contextlib import AbstractContextManager

from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Receipt, Result
from cockpit.model.text import one_line, some
from cockpit.rules.paths import matches
from cockpit.tasks.harnesses import HarnessChanges
from cockpit.tasks.judging import going_red
from cockpit.tasks.judging.trial import Trial
from cockpit.workspace.measuring import checks
from cockpit.workspace.worktrees import clean_checkouts
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts
from cockpit.workspace.worktrees.worktree import SetupFailed


def add_to(receipt: Receipt, trial: Trial, changed: HarnessChanges) -> None:
    """Adds a red result or a flag to `receipt` wherever the trunk's harness disagrees with the changed one."""
    ws, plan, trail = trial.candidate.ws, trial.plan, trial.trail
    undone = [path for path in changed.judging if path not in (*changed.needed, *changed.asked_for)]

    def checkouts(tree: str) -> AbstractContextManager[CleanCheckouts]:
        return clean_checkouts.of(ws, ws.git.commit(tree, receipt.parent, "With the trunk's harness"), trail)

    def red_checks(trunks: CleanCheckouts) -> list[Result]:
        results = checks.run_checks(trunks, trial.baseline, trail, trial.unlocked)
        passing = [check.name for check in receipt.checks if check.status == "pass"]
        return _red([trial.judge(name, results[name]) for name in passing])

    try:
        with checkouts(changed.as_on_trunk(receipt.commit, undone)) as trunks:
            if undone:
                trail.note("check", f"once more, {_without(changed, undone)}")
                red = _red(trial.run_twice_if_red(trunks, plan.contract.verify, trial.steps_before))
                _record(receipt, changed, undone, red + red_checks(trunks))
            if blind := going_red.blind_checks(trial, changed, trunks):
                receipt.flags.append(
                    f"with its changes to {some(changed.judging)}, {_quoted(blind)} misses faults that cockpit "
                    "planted, and that the trunk's harness finds"
                )
        if changed.asked_for and changed.product:
            taken_back = [*undone, *changed.asked_for]
            trail.note("check", f"the trunk's tests alone, {_without(changed, taken_back)}")
            new_tests = [path for path in plan.test_paths if not matches(plan.contract.unlocks, path)]
            tree = changed.as_on_trunk(receipt.commit, taken_back)
            with checkouts(ws.git.with_paths(tree, changed.tip, new_tests)) as trunks:
                _record(receipt, changed, taken_back, red_checks(trunks))
    except SetupFailed:
        receipt.flags.append(f"`setup` fails {_without(changed, changed.judging)}")
    except Unavailable as error:
        why = one_line(str(error))
        receipt.flags.append(f"its changes to {some(changed.judging)} could not be tried: {why}")


def _red(results: list[Result]) -> list[Result]:
    return [result for result in results if result.status != "pass"]


def _record(receipt: Receipt, changed: HarnessChanges, undone: list[str], red: list[Result]) -> None:
    """Adds `red` to the receipt: as failures if `undone` is only tests that the plan does not name, else as a flag."""
    only_tests = all(changed.kinds[path] == "test" or path.endswith("conftest.py") for path in undone)
    if red and only_tests and not any(map(changed.is_declared, undone)):
        for result in red:
            result.detail = f"it passes as it is, but fails {_without(changed, undone)}:\n{result.detail}"
        by_name = {result.name: result for result in red}
        receipt.steps = [by_name.get(step.name, step) for step in receipt.steps]
        receipt.checks = [by_name.get(check.name, check) for check in receipt.checks]
    elif red:
        names = _quoted([result.name for result in red])
        receipt.flags.append(f"it passes as it is, but fails {names} {_without(changed, undone)}")


def _without(changed: HarnessChanges, paths: list[str]) -> str:
    new = changed.new_files(paths)
    old = [path for path in paths if path not in new]
    parts = {"with the trunk's version of": old, "without its new": new}
    return " and ".join(f"{words} {some(files)}" for words, files in parts.items() if files)


def _quoted(names: list[str]) -> str:
    return some([f"`{one_line(name, 60)}`" for name in names])
