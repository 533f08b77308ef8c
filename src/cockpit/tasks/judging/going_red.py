"""Breaks a candidate on purpose, to make sure that its checks and verify steps are still able to fail."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cockpit.config.schema import as_text
from cockpit.git.commands import Entry, Git
from cockpit.rules import acceptance, runners, suites
from cockpit.rules.breaking import SPOILT, with_false_assertions
from cockpit.rules.paths import is_source
from cockpit.tasks.harnesses import HarnessChanges
from cockpit.tasks.judging.trial import Trial
from cockpit.tasks.planning import collection
from cockpit.workspace.measuring import checks
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts

FALSIFIED = 200  # the most test files in which cockpit makes the assertions false, to see them fail


class Break(NamedTuple):
    tree: str  # the candidate's files, with a planted fault
    checks: list[str]  # the checks that should go red
    counts: bool = False  # whether the number of failing tests matters, and not only that one fails


def blind_step(trial: Trial) -> str | None:
    """Returns a flag if an acceptance test passes with its assertions made false, as the candidate may disable them."""
    candidate, plan = trial.candidate, trial.plan
    git, suite = candidate.ws.git, candidate.ws.config.checks.get("tests")
    # A check such as `make test` would run every test, whatever file it is given.
    takes_a_file = suite and (suite.runner or runners.prints_a_summary(as_text(suite.command)))
    usable = [step for step in plan.contract.verify if step.type == "command" or takes_a_file]
    for path in acceptance.holding_tests(plan.contract, plan.test_paths):
        step = next((step for step in usable if acceptance.runs_just(step, path, plan.test_paths)), None)
        if step and (files := _falsified(git, candidate.commit, [path])):
            step = replace(step, name=f"{step.label} with its assertions made false, where fail is right")
            with candidate.swapped(git.with_files(candidate.commit, files)) as tree:
                [result] = trial.run_steps(tree, [step])
            if result.status == "pass" and not (result.summary and result.summary.failed):
                return f"cockpit made the assertions of {path} false, and it still passes; the change may silence them"
            return None
    return None


def blind_checks(trial: Trial, changed: HarnessChanges, with_trunks_harness: CleanCheckouts) -> list[str]:
    """Returns the checks that catch fewer planted faults with the candidate's harness than with the trunk's."""
    blind: list[str] = []
    taken_back = [path for path in changed.judging if path not in changed.part_of_the_change]
    for broken, names, counts in _breaks(trial, changed):
        for name in (name for name in names if name not in blind):
            trial.trail.doing(f"whether {name} still goes red")
            seen = _failures(trial, trial.candidate, broken, name, counts)
            if counts or not seen:
                reference = changed.as_on_trunk(broken, taken_back)
                if seen < _failures(trial, with_trunks_harness, reference, name, counts):
                    blind.append(name)
    return blind


def _breaks(trial: Trial, changed: HarnessChanges) -> Iterator[Break]:
    """Yields broken copies of the candidate: with false assertions, its product change undone, or nonsense in files."""
    git, config, commit = trial.candidate.ws.git, trial.candidate.ws.config, trial.candidate.commit
    entries, on_trunk = git.entries(commit), git.entries(changed.tip)
    files = [path for path, entry in entries.items() if entry.mode.startswith("100")]
    sources = [path for path in files if path not in changed.judging and is_source(path)]
    tests = [path for path in sources if changed.kind(path) == "test"]
    old_tests = acceptance.holding_tests(changed.contract, [path for path in tests if path in on_trunk])
    test_checks = collection.suites_of(config)
    changes_settings = any(changed.kinds[path] == "setting" for path in changed.judging)

    def spoilt(paths: list[str]) -> str:
        blob = git.store(SPOILT.encode())
        return git.overlaid(commit, {path: Entry(entries[path].mode, blob) for path in paths})

    if falsified := _falsified(git, commit, old_tests):
        # Acceptance tests that need the candidate's harness are removed, since they always fail with the trunk's.
        is_about_the_harness = changed.asked_for or changed.needed != changed.part_of_the_change
        new = [path for path in tests if path not in on_trunk and is_about_the_harness]
        tree = git.overlaid(commit, dict.fromkeys(acceptance.holding_tests(changed.contract, new)))
        yield Break(git.with_files(tree, falsified), test_checks, counts=True)
    elif falsified := _falsified(git, commit, tests):
        yield Break(git.with_files(commit, falsified), test_checks)
    elif changes_settings and tests:
        yield Break(spoilt(old_tests or tests), test_checks)
    has_red_step = any(step.status == "fail" for step in trial.steps_before)
    if has_red_step and changed.product and (changes_settings or not falsified):
        yield Break(git.with_paths(commit, changed.start, changed.product), test_checks)
    others = [name for name in config.checks if name not in test_checks or not tests]
    if changes_settings and others:
        yield Break(spoilt([path for path in sources if changed.kind(path) in (None, "test")]), others)


def _falsified(git: Git, commit: str, paths: list[str]) -> dict[str, str]:
    texts = {path: with_false_assertions(path, git.text(commit, path) or "") for path in paths[:FALSIFIED]}
    return {path: text for path, text in texts.items() if text}


def _failures(trial: Trial, checkouts: CleanCheckouts, broken: str, name: str, counts: bool) -> int:
    """Returns 0 if the check passes on the `broken` tree. Otherwise 1, or the number of failed tests if `counts`."""
    before = trial.baseline.checks.get(name)
    with checkouts.swapped(broken) as tree:
        result = checks.run_check(tree, name, checkouts.ws.config.checks[name], before)
    if suites.judge(result, before).status == "pass":
        return 0
    return max(1, result.summary.failed) if counts and result.summary else 1
