"""Chooses the check that runs a `test` step, where a repository has one for each package."""

import re
from collections.abc import Mapping

from cockpit.config.schema import Check, as_text
from cockpit.rules import languages

_ENTERS = re.compile(r"cd (?:'([^']+)'|(\S+)) && ")


def for_test(checks: Mapping[str, Check], test: str) -> str:
    """Returns the name of the check for the test's language and innermost folder, or else `tests`."""
    language = languages.of(test.partition("::")[0])

    def rank(name: str) -> tuple[bool, int, bool]:
        runner = as_text(checks[name].runner or checks[name].command)
        return bool(language and language.is_run_by(runner)), len(folder_of(checks[name])), name == "tests"

    suites = [
        name for name, one in checks.items() if name == "tests" or (name.startswith("tests-") and one.runner)
    ]
    return max(
        (name for name in suites if test.startswith(folder_of(checks[name]))), key=rank, default="tests"
    )


def folder_of(check: Check) -> str:
    """Returns the folder, with its slash, of a runner that begins with `cd FOLDER &&`. It takes paths from there."""
    entered = _ENTERS.match(as_text(check.runner or check.command))
    return f"{(entered[1] or entered[2]).rstrip('/')}/" if entered else ""
