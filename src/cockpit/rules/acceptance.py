"""Which step runs which acceptance test."""

import posixpath
import re
import shlex
from collections.abc import Collection, Sequence

from msgspec.structs import replace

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
    return _word_for(step, path) is not None


def _word_for(step: Step, path: str) -> str | None:
    """How the step names the file: by its path, from the root or from a package, or as a Python module."""
    parts = path.split("/")
    forms = ["/".join(parts[start:]) for start in range(len(parts))]
    if path.endswith(".py") and "/" in path:
        forms.append(path.removesuffix(".py").replace("/", "."))
    return next((form for form in forms if _mention(form).search(step.command)), None)


def _mention(word: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?<![\w./-])(?P<quote>['"]?)(?P<here>\./)?{re.escape(word)}(?![\w/-])(::[^\s'"]+)?(?P=quote)"""
    )


def runs_just(step: Step, path: str, paths: Collection[str]) -> bool:
    """Whether it runs all the tests of `path`, and none of the plan's other `paths`."""
    chooses = re.search(
        r"::|(?<!\S)(-[ktg]|--grep|--test-name-pattern|--testNamePattern)\b|\.Test\w*\b", step.command
    )
    return not (chooses or step.expect) and [one for one in paths if runs(step, one)] == [path]


def without(step: Step, paths: Collection[str]) -> Step:
    """The step less its mention of `paths`."""
    command = step.command
    for word in filter(None, (_word_for(step, path) for path in paths)):
        command = _mention(word).sub("", command)
    return replace(step, command=" ".join(command.split(" ")).strip() or step.command)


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
    for step in sorted(contract.verify, key=lambda step: step.type != "test"):
        for other in holding_tests(contract, paths):
            word = _word_for(step, other)
            if word is None or posixpath.splitext(other)[1] != posixpath.splitext(path)[1]:
                continue
            # A check that changes folder first takes paths from there.
            own = path.removeprefix(other.removesuffix(word))
            if step.type == "test":
                return Step(own, type="test", services=step.services)
            if runs_just(step, other, paths):
                own = own if other.endswith(word) else path.removesuffix(".py").replace("/", ".")
                return Step(_with_file(step.command, word, own), services=step.services)
    has_runner = suite and (
        suite.runner or suite.junit or any(step.type == "test" for step in contract.verify)
    )
    return Step(path, type="test") if has_runner else None


def _with_file(command: str, old: str, new: str) -> str:
    return _mention(old).sub(lambda found: shlex.quote((found["here"] or "") + new), command)
