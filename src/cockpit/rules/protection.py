"""Which files an agent may touch."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cockpit.config.schema import CONFIG_FILE
from cockpit.model.evidence import Change
from cockpit.rules.paths import CI, COCKPIT, SNAPSHOTS, is_test, matches


@dataclass(frozen=True)
class Protection:
    protected: Sequence[str]  # the `protected` globs of the config
    unlocks: Sequence[str] = ()
    scope: Sequence[str] = ()
    frozen: Collection[str] = ()  # the acceptance tests, which nothing unlocks
    tests_only: bool = False  # a planner may write nothing but tests
    reported: Collection[str] = ()  # files that are tests because a check's report names them
    by_hand: Collection[str] = ()  # files that the operator has edited, and so unlocked

    def refusal(self, path: str, exists: bool) -> str | None:
        """Returns why `path` may not be added or, if it `exists`, changed, deleted or given another mode."""
        if self.tests_only and path == CONFIG_FILE:
            return None  # a planner may propose another setup or check, which the operator must approve
        if matches(COCKPIT, path.lower()):
            return f"{path} is cockpit's own file, which no agent may change"
        if path in self.frozen:
            return f"{path} is an acceptance test, frozen with the contract"
        of_tests = self._is_test(path) or matches(SNAPSHOTS, path)
        if self.tests_only and not of_tests:
            return f"{path} is not a test file; a plan may add only tests"
        if path in self.by_hand or matches(self.unlocks, path):
            return None
        if matches(CI, path) or matches(self.protected, path):
            return f"{path} is protected, and the contract does not unlock it"
        if of_tests and exists and not matches(SNAPSHOTS, path):
            return f"{path} is an existing test, which is protected unless the contract unlocks it"
        if self.scope and not of_tests and not matches(self.scope, path):
            return f"{path} is outside the contract's scope ({', '.join(self.scope)})"
        return None

    def refusals(self, changes: Sequence[Change]) -> list[str]:
        """Returns the reason for each refused change. A planner may add to an existing test file, as if it were new."""
        found = []
        for change in changes:
            is_new = change.kind == "added" or (self.tests_only and _only_adds(change))
            found.append(self.refusal(change.path, exists=not is_new))
        return [refusal for refusal in found if refusal]

    def _is_test(self, path: str) -> bool:
        if is_test(path) or path in self.reported:
            return True
        # A planner's file also counts as a test if it is in the same folder as a test that a report names.
        is_beside_one = any(posixpath.dirname(path) == posixpath.dirname(test) for test in self.reported)
        return self.tests_only and "/" in path and is_beside_one


def _only_adds(change: Change) -> bool:
    """Whether the change keeps every word of the lines that it replaces, as a longer import line does."""
    old, new = (Counter(re.findall(r"\w+", "\n".join(lines))) for lines in (change.removed, change.added))
    return bool(change.added) and old <= new


def spread(reviewed: Collection[str] | None, paths: Sequence[str]) -> list[str]:
    """Returns the non-test `paths` that are not in `reviewed`, the files changed at the evaluator's first verdict."""
    if reviewed is None:
        return []
    return [path for path in paths if path not in reviewed and not is_test(path)]
