"""Works out which verify step of a contract runs which acceptance test."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from cockpit.config.schema import Check
from cockpit.model.contract import Contract, Step
from cockpit.rules.paths import is_source, is_test, matches

_SUPPORT_FOLDERS = ("fixtures/", "__fixtures__/", "testdata/", "data/")
_SUPPORT = (*_SUPPORT_FOLDERS, "__init__.py", "conftest.py", "*helper*", "*util*")
_CHOOSES_TESTS = re.compile(r"::|(?<!\S)(-[ktg]|--grep|--test-name-pattern|--testNamePattern)\b|\.Test\w*\b")


def runs(step: Step, path: str) -> bool:
    return _word_for(step, path) is not None


def _word_for(step: Step, path: str) -> str | None:
    """Returns the word by which the step names the file: its path, the end of its path, or its Python module."""
    parts = path.split("/")
    forms = ["/".join(parts[start:]) for start in range(len(parts))]
    if path.endswith(".py") and "/" in path:
        forms.append(path.removesuffix(".py").replace("/", "."))
    return next((form for form in forms if _mention(form).search(step.command)), None)


def _mention(word: str) -> re.Pattern[str]:
    before = r"""(?<![\w./-])(?P<quote>['"]?)(?P<here>\./)?"""
    after = r"""(?![\w/-])(::[^\s'"]+)?(?P=quote)"""
    return re.compile(before + re.escape(word) + after)


def runs_just(step: Step, path: str, paths: Collection[str]) -> bool:
    """Whether the step runs every test in `path`, has no `expect`, and runs no other file among `paths`."""
    chooses_tests = _CHOOSES_TESTS.search(step.command)
    return not (chooses_tests or step.expect) and [one for one in paths if runs(step, one)] == [path]


def without(step: Step, paths: Collection[str]) -> Step:
    command = step.command
    for word in filter(None, (_word_for(step, path) for path in paths)):
        command = _mention(word).sub("", command)
    return replace(step, command=" ".join(command.split(" ")).strip() or step.command)


def steps_for(steps: Sequence[Step], paths: Collection[str]) -> list[Step]:
    return [step for step in steps if any(runs(step, path) for path in paths)]


def holding_tests(contract: Contract, paths: Sequence[str]) -> list[str]:
    """Returns those of `paths` that a test runner should run, leaving out helpers and data."""

    def holds_tests(path: str) -> bool:
        is_program = is_source(path) or path.endswith((".bats", ".t", ".feature"))
        if path in contract.held_out or steps_for(contract.verify, [path]):
            return is_program
        return is_program and is_test(posixpath.basename(path)) and not matches(_SUPPORT, path)

    return [path for path in paths if holds_tests(path)]


def step_for(path: str, contract: Contract, paths: Sequence[str], suite: Check | None) -> Step | None:
    """Returns a step for the test file `path`, modelled on a contract step that runs one of `paths`, or None."""
    for step in sorted(contract.verify, key=lambda step: step.type != "test"):
        for other in holding_tests(contract, paths):
            word = _word_for(step, other)
            if word is None or posixpath.splitext(other)[1] != posixpath.splitext(path)[1]:
                continue
            # A command that changes folder first names its files relative to that folder.
            own = path.removeprefix(other.removesuffix(word))
            if step.type == "test":
                return Step(own, type="test", services=step.services)
            if runs_just(step, other, paths):
                own = own if other.endswith(word) else path.removesuffix(".py").replace("/", ".")
                return Step(_with_file(step.command, word, own), services=step.services)
    has_test_step = any(step.type == "test" for step in contract.verify)
    has_runner = suite and (suite.runner or suite.junit or has_test_step)
    return Step(path, type="test") if has_runner else None


def _with_file(command: str, old: str, new: str) -> str:
    return _mention(old).sub(lambda found: shlex.quote((found["here"] or "") + new), command)
