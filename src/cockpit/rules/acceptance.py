"""Which step runs which acceptance test."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from cockpit.config.schema import Check
from cockpit.model.contract import Contract, Step
from cockpit.rules.paths import is_source, is_test, matches

_SUPPORT = (
    "__init__.py",
    "conftest.py",
    "fixtures/",
    "__fixtures__/",
    "testdata/",
    "data/",
    "*helper*",
    "*util*",
)


def runs(step: Step, path: str) -> bool:
    """By its path, or as a Python module."""
    forms = (
        [path, path.removesuffix(".py").replace("/", ".")] if path.endswith(".py") and "/" in path else [path]
    )
    return any(re.search(rf"(?<![\w.-])(\./)?{re.escape(form)}(?![\w/-])", step.command) for form in forms)


def steps_for(steps: Sequence[Step], paths: Collection[str]) -> list[Step]:
    return [step for step in steps if any(runs(step, path) for path in paths)]


def holding_tests(contract: Contract, paths: Sequence[str]) -> list[str]:
    """Those of a plan's files that a runner should run, as against their helpers and data."""

    def holds_tests(path: str) -> bool:
        is_program = is_source(path) or path.endswith((".bats", ".t", ".feature"))
        if path in contract.held_out or steps_for(contract.verify, [path]):
            return is_program
        return is_program and is_test(posixpath.basename(path)) and not matches(_SUPPORT, path)

    return [path for path in paths if holds_tests(path)]


def step_for(path: str, contract: Contract, paths: Sequence[str], suite: Check | None) -> Step | None:
    """A step that runs the test file `path` in the way that the contract runs its others, which are `paths`."""
    if suite and any(step.type == "test" for step in contract.verify):
        return Step(path, type="test")
    for other in holding_tests(contract, paths):
        word = re.compile(rf"""(?<![\w.-])(['"]?)(\./)?{re.escape(other)}(::\S+)?\1(?![\w/-])""")
        for step in contract.verify:
            is_alike = posixpath.splitext(other)[1] == posixpath.splitext(path)[1]
            if (
                step.type == "command"
                and is_alike
                and not step.expect
                and (found := word.search(step.command))
            ):
                own = shlex.quote((found[2] or "") + path)
                return Step(step.command.replace(found[0], own), services=step.services)
    return Step(path, type="test") if suite and (suite.runner or suite.junit) else None
