"""Breaks a candidate on purpose, since a check or a step that cannot go red shows nothing by being green."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from cockpit.config.schema import as_text
from cockpit.model.contract import Step
from cockpit.model.evidence import Measurement, Result
from cockpit.model.records import Plan
from cockpit.rules import acceptance, runners, suites
from cockpit.rules.breaking import SPOILT, with_false_assertions
from cockpit.rules.paths import is_source
from cockpit.tasks import collection
from cockpit.tasks.harnesses import Changed
from cockpit.workspace import checks, steps
from cockpit.workspace.git import Entry, Git
from cockpit.workspace.pristine import Pristine
from cockpit.workspace.trail import Trail

FALSIFIED = 10  # test files; one would do, if it were certain to run
READ = 40  # test files in which assertions are looked for


def blind_step(candidate: Pristine, plan: Plan, baseline: Measurement, trail: Trail) -> str | None:
    """The product runs inside the test runner, and may have silenced it. This runs one test file, not the suite."""
    git, suite = candidate.ws.git, candidate.ws.config.checks.get("tests")
    runner = as_text(suite.runner or suite.command) if suite else ""
    for path in acceptance.holding_tests(plan.contract, plan.test_paths):
        step = next((step for step in plan.contract.verify if _runs_just(step, path, runner)), None)
        if step and (files := _falsified(git, candidate.commit, [path])):
            step = replace(step, name=f"{step.label} with its assertions made false, where fail is right")
            with candidate.swapped(git.with_files(candidate.commit, files)) as tree:
                [result] = steps.run_steps(tree, [step], baseline, trail)
            is_green = result.status == "pass" and not (result.summary and result.summary.failed)
            return f"{path} still passes when its assertions are made false" if is_green else None
    return None


def _runs_just(step: Step, path: str, runner: str) -> bool:
    """All of that file, and no other."""
    if step.type == "test":
        return (
            step.command.removeprefix("./") == path
            and not step.expect
            and (runners.prints_a_summary(runner) or runner.endswith("node"))
        )
    chooses_tests = any(word in ("-k", "-t", "-g", "--grep") or "::" in word for word in step.command.split())
    return acceptance.runs(step, path) and not step.expect and not chooses_tests


def blind_checks(
    changed: Changed,
    own: Pristine,
    trunks: Pristine,
    before: Sequence[Result],
    baseline: Measurement,
    trail: Trail,
) -> list[str]:
    """The checks that see a break under the trunk's harness, and no longer do under the candidate's."""
    blind: list[str] = []
    of_the_trunk = [
        path for path in changed.judging if changed.kinds[path] != "test" or path not in changed.asked_for
    ]
    for broken, names in _breaks(changed, own, any(step.status == "fail" for step in before)):
        for name in (name for name in names if name not in blind):
            trail.doing(f"whether {name} still goes red")
            if not _goes_red(own, broken, name, baseline) and _goes_red(
                trunks, changed.as_on_trunk(broken, of_the_trunk), name, baseline
            ):
                blind.append(name)
    return blind


def _breaks(changed: Changed, own: Pristine, has_red_step: bool) -> Iterator[tuple[str, list[str]]]:
    """Broken trees that hold the candidate's harness, each with the checks that should notice."""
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
    changes_settings = any(changed.kinds[path] != "test" for path in changed.judging)

    def spoilt(paths: list[str]) -> str:
        blob = git.store(SPOILT.encode())
        return git.overlaid(commit, {path: Entry(entries[path].mode, blob) for path in paths})

    falsified = _falsified(git, commit, old_tests) or _falsified(git, commit, tests)
    if falsified:
        yield git.with_files(commit, falsified), test_checks
    elif changes_settings and tests:
        yield spoilt(old_tests or tests), test_checks
    product = [path for path in changed.paths if path not in changed.kinds]
    if has_red_step and product and (changes_settings or not falsified):
        yield git.with_paths(commit, changed.start, product), test_checks
    others = [name for name in config.checks if name not in test_checks or not tests]
    if changes_settings and others:
        yield spoilt([path for path in sources if changed.kind(path) in (None, "test")]), others


def _falsified(git: Git, commit: str, paths: list[str]) -> dict[str, str]:
    texts = ((path, with_false_assertions(path, git.text(commit, path) or "")) for path in paths[:READ])
    return dict(islice(((path, text) for path, text in texts if text), FALSIFIED))


def _goes_red(checkouts: Pristine, broken: str, name: str, baseline: Measurement) -> bool:
    before = baseline.checks.get(name)
    with checkouts.swapped(broken) as tree:
        result = checks.run_check(tree, name, checkouts.ws.config.checks[name], before)
    return suites.judge(result, before).status != "pass"
