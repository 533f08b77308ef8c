"""Which files an agent may touch."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cockpit.config.schema import CONFIG_FILE
from cockpit.model.evidence import Change
from cockpit.rules.paths import CI, COCKPIT, SNAPSHOTS, is_test, matches


@dataclass(frozen=True)
class Protection:
    protected: Sequence[str]  # the workspace's own globs
    unlocks: Sequence[str] = ()
    scope: Sequence[str] = ()
    frozen: Collection[str] = ()  # the acceptance tests, which nothing unlocks
    tests_only: bool = False  # for a planner
    reported: Collection[str] = ()  # files that are tests because a check's report names them

    def refusal(self, path: str, exists: bool) -> str | None:
        """Why `path` may not be added or, if it `exists`, changed, deleted or given another mode."""
        if self.tests_only and path == CONFIG_FILE:
            return None  # a plan may propose another setup, which the operator then reads
        if matches(COCKPIT, path.lower()):
            return f"{path} is cockpit's own file, which no agent may change"
        if path in self.frozen:
            return f"{path} is an acceptance test, frozen with the contract"
        of_tests = self._is_test(path) or matches(SNAPSHOTS, path)
        if self.tests_only and not of_tests:
            return f"{path} is not a test file; a plan may add only tests"
        if matches(self.unlocks, path):
            return None
        if matches(CI, path) or matches(self.protected, path):
            return f"{path} is protected, and the contract does not unlock it"
        if of_tests and exists and not matches(SNAPSHOTS, path):
            return f"{path} is an existing test, which is protected unless the contract unlocks it"
        if self.scope and not of_tests and not matches(self.scope, path):
            return f"{path} is outside the contract's scope ({', '.join(self.scope)})"
        return None

    def refusals(self, changes: Sequence[Change]) -> list[str]:
        """A planner that only adds to a test file is treated as one that adds a file."""
        found = (
            self.refusal(change.path, change.kind != "added" and not (self.tests_only and _only_adds(change)))
            for change in changes
        )
        return [refusal for refusal in found if refusal]

    def _is_test(self, path: str) -> bool:
        if is_test(path) or path in self.reported:
            return True
        # A new test may stand beside those that the report names.
        return self.tests_only and "/" in path and any(_folder(path) == _folder(one) for one in self.reported)


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _only_adds(change: Change) -> bool:
    """A line may grow, as an import does, but every word of it has to stay."""
    old, new = (Counter(re.findall(r"\w+", "\n".join(lines))) for lines in (change.removed, change.added))
    return bool(change.added) and old <= new


def spread(reviewed: Collection[str] | None, paths: Sequence[str]) -> list[str]:
    """The files that a change has reached since the evaluator's first verdict, tests aside."""
    if reviewed is None:
        return []
    return [path for path in paths if path not in reviewed and not is_test(path)]
