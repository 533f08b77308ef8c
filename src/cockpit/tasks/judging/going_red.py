"""Breaks a candidate on purpose, since a check or a step that cannot go red shows nothing by being green."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cockpit.config.schema import as_text
from cockpit.git.commands import Entry, Git
from cockpit.model.evidence import Measurement, Result
from cockpit.model.records import Plan
from cockpit.rules import acceptance, runners, suites
from cockpit.rules.breaking import SPOILT, with_false_assertions
from cockpit.rules.paths import is_source
from cockpit.tasks.harnesses import Changed
from cockpit.tasks.planning import collection
from cockpit.workspace.measuring import checks, steps
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts

FALSIFIED = 200  # test files at most


class Break(NamedTuple):
    tree: str  # with the candidate's harness
    checks: list[str]  # those that should notice
    counts: bool = False  # every test that fails has to be seen, and not just one


def blind_step(candidate: CleanCheckouts, plan: Plan, baseline: Measurement, trail: Trail) -> str | None:
    """The product runs inside the test runner, and may have silenced it. This runs one test file, not the suite."""
    git, suite = candidate.ws.git, candidate.ws.config.checks.get("tests")
    # A check such as `make test` would run every test, whatever file it is given.
    takes_a_file = suite is not None and bool(
        suite.runner or runners.prints_a_summary(as_text(suite.command))
    )
    usable = [step for step in plan.contract.verify if step.type == "command" or takes_a_file]
    for path in acceptance.holding_tests(plan.contract, plan.test_paths):
        step = next((step for step in usable if acceptance.runs_just(step, path, plan.test_paths)), None)
        if step and (files := _falsified(git, candidate.commit, [path])):
            step = replace(step, name=f"{step.label} with its assertions made false, where fail is right")
            with candidate.swapped(git.with_files(candidate.commit, files)) as tree:
                [result] = steps.run_steps(tree, [step], baseline, trail)
            if result.status == "pass" and not (result.summary and result.summary.failed):
                return f"cockpit made the assertions of {path} false, and it still passes; the change may silence them"
            return None
    return None


def blind_checks(
    changed: Changed,
    own: CleanCheckouts,
    trunks: CleanCheckouts,
    before: Sequence[Result],
    baseline: Measurement,
    trail: Trail,
) -> list[str]:
    """The checks that see less of a break under the candidate's harness than under the trunk's."""
    blind: list[str] = []
    of_the_trunk = [path for path in changed.judging if path not in changed.part_of_the_change]
    for broken, names, counts in _breaks(changed, own, any(step.status == "fail" for step in before)):
        for name in (name for name in names if name not in blind):
            trail.doing(f"whether {name} still goes red")
            seen = _failures(own, broken, name, baseline, counts)
            if (counts or not seen) and seen < _failures(
                trunks, changed.as_on_trunk(broken, of_the_trunk), name, baseline, counts
            ):
                blind.append(name)
    return blind


def _breaks(changed: Changed, own: CleanCheckouts, has_red_step: bool) -> Iterator[Break]:
    git, config, commit = own.ws.git, own.ws.config, own.commit
    entries, on_trunk = git.entries(commit), git.entries(changed.tip)
    sources = [
        path
        for path in entries
        if path not in changed.judging and is_source(path) and entries[path].mode[:3] == "100"
    ]
    tests = [path for path in sources if changed.kind(path) == "test"]
    old_tests = acceptance.holding_tests(changed.contract, [path for path in tests if path in on_trunk])
    test_checks = collection.suites_of(config)
    changes_settings = any(changed.kinds[path] == "setting" for path in changed.judging)

    def spoilt(paths: list[str]) -> str:
        blob = git.store(SPOILT.encode())
        return git.overlaid(commit, {path: Entry(entries[path].mode, blob) for path in paths})

    if falsified := _falsified(git, commit, old_tests):
        # The acceptance tests go if they need the candidate's harness, or the trunk's would fail them anyway.
        is_about_the_harness = changed.asked_for or changed.needed != changed.part_of_the_change
        new = [path for path in tests if path not in on_trunk and is_about_the_harness]
        tree = git.overlaid(commit, dict.fromkeys(acceptance.holding_tests(changed.contract, new)))
        yield Break(git.with_files(tree, falsified), test_checks, counts=True)
    elif falsified := _falsified(git, commit, tests):
        yield Break(git.with_files(commit, falsified), test_checks)
    elif changes_settings and tests:
        yield Break(spoilt(old_tests or tests), test_checks)
    if has_red_step and changed.product and (changes_settings or not falsified):
        yield Break(git.with_paths(commit, changed.start, changed.product), test_checks)
    others = [name for name in config.checks if name not in test_checks or not tests]
    if changes_settings and others:
        yield Break(spoilt([path for path in sources if changed.kind(path) in (None, "test")]), others)


def _falsified(git: Git, commit: str, paths: list[str]) -> dict[str, str]:
    texts = {path: with_false_assertions(path, git.text(commit, path) or "") for path in paths[:FALSIFIED]}
    return {path: text for path, text in texts.items() if text}


def _failures(checkouts: CleanCheckouts, broken: str, name: str, baseline: Measurement, counts: bool) -> int:
    """0 if the check is green on the `broken` tree. Otherwise 1 or, with `counts`, how many tests failed."""
    before = baseline.checks.get(name)
    with checkouts.swapped(broken) as tree:
        result = checks.run_check(tree, name, checkouts.ws.config.checks[name], before)
    if suites.judge(result, before).status == "pass":
        return 0
    return max(1, result.summary.failed) if counts and result.summary else 1
