"""Tells the product from its harness: the tests, settings and scripts by which it is judged."""

import posixpath
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from cockpit.model.contract import Contract
from cockpit.rules.manifests import PINS
from cockpit.rules.paths import CI, COCKPIT, DOCS, DOCTRINE, SNAPSHOTS, STEERING, is_test, matches, named_by
from cockpit.rules.scripts import Reach

# A `setting` is known to steer a check, and a `dotfile` may. `pins` say what is installed.
Kind = Literal["test", "setting", "dotfile", "pins"]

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
_CHECKING = r"(run)?(tests?|checks?)|specs?|verify|lint"
_FOR_CHECKS = re.compile(
    rf"(?i)(?<![a-z])({_CHECKING}|ci|qa|scripts?|setup|expected|golden|skip\w*|xfail|mocks?|runner|reporter)(?![a-z])"
)


@dataclass(frozen=True)
class Harness:
    """As the trunk has it."""

    tracked: Collection[str]
    reported: Collection[str]  # the tests that only a report names
    by_checks: Reach  # of the setup, the checks and the metrics
    by_steps: Reach
    is_tested: Callable[[str], bool]  # whether a test, a step or a service names the file
    is_imported: Callable[[str], bool]  # whether the trunk imports a module of this name

    def kind(self, path: str) -> Kind | None:
        """None for the product's own files, and for those that other rules look after."""
        if matches((*COCKPIT, *SNAPSHOTS), path):
            return None
        if matches(PINS, path):
            return "pins"
        if is_setting(path) and not self._is_module_called_setup(path):
            return "setting"
        if is_test(path) or path in self.reported:
            return "test"
        if self._is_script(path) or self._shadows_a_module(path):
            return "setting"
        return "dotfile" if matches(_DOTFILES, path) and not matches((*CI, *DOCTRINE, *DOCS), path) else None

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
        if path in self.by_checks.run:
            return bool(_FOR_CHECKS.search(path)) or not self.is_tested(path)
        return path in self.by_checks.named and bool(_FOR_CHECKS.search(path)) and not self.is_tested(path)

    def _shadows_a_module(self, path: str) -> bool:
        """Python looks in the project first, so a new module at its top can stand in for any other."""
        top = re.fullmatch(r"(?:src/)?(\w+)(?:\.py|/__init__\.py|/__main__\.py|(?:\.[\w-]+)?\.so)", path)
        if top is None or path in self.tracked:
            return False
        name = top[1]
        if name in sys.stdlib_module_names or _RUNNER_MODULES.fullmatch(name):
            return True
        # The project's own module may have moved, or become a package.
        is_own = any(re.match(rf"(.*/)?{name}(/.*)?\.py$", other) for other in self.tracked if name in other)
        return not is_own and self.is_imported(name)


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
