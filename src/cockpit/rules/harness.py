"""Tells the product from its harness: the tests, settings and scripts by which it is judged."""

import posixpath
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from cockpit.model.contract import Contract
from cockpit.model.evidence import Change
from cockpit.rules.manifests import PINS
from cockpit.rules.paths import CI, COCKPIT, DOCTRINE, SNAPSHOTS, STEERING, is_test, matches, named_by
from cockpit.rules.scripts import Reach

# A `setting` is known to steer a check. A `doubtful` file may, or may be part of the product.
# `pins` say what is installed.
Kind = Literal["test", "setting", "doubtful", "pins"]

_SETTINGS = (
    *STEERING, "Justfile", "Rakefile", "Taskfile.y*ml", "CMakeLists.txt", "pom.xml", "*.gradle",
    "*.gradle.kts", "gradlew", "mvnw", ".mvn/", "composer.json", "phpunit.xml*", ".rspec", "bunfig.toml",
    "deno.json*", "mocha.opts", "ava.config.*", "karma.conf.*", "playwright.config.*", "babel.config.*",
    ".babelrc*", ".nycrc*", ".c8rc*", ".taprc", "vitest.*.*", "jest.*.*", "setupTests.*", "__mocks__/",
    ".yarnrc*", ".yarn/", ".pnpmfile.cjs", ".eslintignore", ".mypy.ini", "pyrightconfig.json", "biome.json*",
    "uv.toml", "pip.conf", "/__init__.py",
    # Installed tools, and what an interpreter would take for one.
    "node_modules/", ".venv/", "/venv/", "site-packages/", "*.dist-info/", "*.egg-info/", "*.pyc",
)  # fmt: skip
_DOTFILES = ("/.*", "/*.config.*", "/*.conf.js", "!/.github/", "!/.env.*")
# With the standard library, what Python's test runners import before they read any test.
_RUNNER_MODULES = re.compile(
    r"_?pytest\w*|py|pluggy|iniconfig|packaging|pygments|colorama|exceptiongroup|tomli|typing_extensions"
    r"|coverage|xdist|execnet|nose2?|tox|nox|pip|setuptools|mypy|ruff|flake8|pylint|black"
)
_LOADING = re.compile(
    r"conftest\.py|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|\.mocharc.*|mocha\.opts"
    r"|bunfig\.toml|(jest|vitest|ava)\.config\..*"
)
_CHECKING = r"(run)?(tests?|checks?)|specs?|verify|lint"
_FOR_CHECKS = re.compile(
    rf"(?i)(?<![a-z])({_CHECKING}|ci|qa|scripts?|setup|expected|golden|skip\w*|xfail|mocks?|runner|reporter)(?![a-z])"
)
_FOR_TESTS = re.compile(r"(?i)(?<![a-z])(fixtures?|testing|expected|golden|mocks?|assert\w*)(?![a-z])")


@dataclass(frozen=True)
class Harness:
    """As the trunk has it."""

    tracked: Collection[str]
    reported: Collection[str]  # the tests that only a report names
    by_checks: Reach  # of the setup, the checks and the metrics
    by_steps: Reach
    loaded: Collection[str]  # by the settings of a runner
    is_tested: Callable[[str], bool]  # whether a test, a step or a service imports or runs the file
    is_imported: Callable[[str], bool]  # whether the trunk imports a module of this name

    def kind(self, path: str) -> Kind | None:
        """None for the product's own files, and for those that other rules look after."""
        if matches((*COCKPIT, *SNAPSHOTS), path):
            return None
        if matches(PINS, path):
            return "pins"
        if is_setting(path) and not self._is_module_called_setup(path):
            return "setting"
        if self._shadows_a_module(path):
            return "setting"
        if is_test(path) or path in self.reported:
            return "test"
        if self._is_script(path):
            return "setting"
        return (
            "doubtful"
            if self._may_steer(path) and not matches((*CI, *DOCTRINE, "*.md", "*.rst"), path)
            else None
        )

    def _may_steer(self, path: str) -> bool:
        if matches(_DOTFILES, path) or (path in self.tracked and _FOR_TESTS.search(path)):
            return True
        # A linter's arguments are named too, and they are the product.
        is_for_checks = bool(_FOR_CHECKS.search(path)) or path in self.by_checks.imported
        return path in self.by_checks.named and is_for_checks and not self.is_tested(path)

    def _is_module_called_setup(self, path: str) -> bool:
        folder, name = posixpath.split(path)
        return name == "setup.py" and f"{folder}/__init__.py" in self.tracked

    def _is_script(self, path: str) -> bool:
        """A check runs the product too, so what it runs is its own only if no test is about that file."""
        if (
            path in self.by_steps.run
            and path in self.tracked
            and re.search(rf"(?<![a-z])({_CHECKING})", path)
        ):
            return True
        if path in self.by_checks.run or path in self.loaded:
            return bool(_FOR_CHECKS.search(path)) or not self.is_tested(path)
        return False

    def _shadows_a_module(self, path: str) -> bool:
        """Python looks in the project first, so a new module at its top can stand in for any other."""
        top = re.fullmatch(
            r"(src/|tests?/)?(\w+)(?:\.py|/__init__\.py|/__main__\.py|(?:\.[\w-]+)?\.so)", path
        )
        if top is None or path in self.tracked or f"{top[1]}__init__.py" in self.tracked:
            return False
        name = top[2]
        if name in sys.stdlib_module_names or _RUNNER_MODULES.fullmatch(name):
            return True
        # The project's own module may have moved, or become a package.
        is_own = any(re.match(rf"(.*/)?{name}(/.*)?\.py$", other) for other in self.tracked if name in other)
        return (not is_own or is_test(path)) and self.is_imported(name)


def uses_of(path: str) -> str:
    """A pattern, for Python and for `git grep`, for a line that imports or runs `path`. Prose does not match."""
    name = posixpath.basename(path)
    stem = posixpath.splitext(name)[0]
    if stem in ("__main__", "__init__", "index"):
        stem = posixpath.basename(posixpath.dirname(path)) or ".."
    name, stem = (re.sub(r"[][.*+?^$(){}|\\]", r"\\\g<0>", word) for word in (name, stem))
    end = "([^A-Za-z0-9_-]|$)"
    forms = (
        rf"^\s*(import|from) ([A-Za-z0-9_., ]*[., ])?{stem}{end}",
        rf"""(require\(|from )["']([^"']*/)?{stem}/?["']""",
        rf"""-m["', ]+([A-Za-z0-9_.]*\.)?{stem}{end}""",
        rf"^([^#]*[^#A-Za-z0-9_-])?{name}{end}",
    )
    return "|".join(forms)


def can_load_plug_ins(path: str) -> bool:
    """For the settings of test runners, near the top of the project."""
    return path.count("/") <= 2 and bool(_LOADING.fullmatch(posixpath.basename(path)))


def only_names(change: Change, paths: Collection[str]) -> bool:
    """Whether the change to a setting does no more than name `paths`, as a list of sources does."""
    old, new = (set(re.findall(r"\w+", "\n".join(lines))) for lines in (change.removed, change.added))
    names = {"o", *(word for path in paths for word in re.findall(r"\w+", path))}
    return bool(new - old) and new ^ old <= names


def is_setting(path: str) -> bool:
    return matches(_SETTINGS, path)


def declared(contract: Contract, path: str, *, exists: bool) -> bool:
    """Whether the operator could see from the plan that `path` would change. A new file must be named outright."""
    globs = [*contract.scope, *contract.unlocks]
    if exists:
        return named_by(contract.scope, path) or named_by(contract.unlocks, path)
    return any(
        posixpath.basename(glob) == posixpath.basename(path) and matches([glob], path) for glob in globs
    )
