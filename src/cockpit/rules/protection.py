"""Which files an agent may touch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cockpit.rules.paths import CI, COCKPIT, SNAPSHOTS, TESTS, matches


@dataclass(frozen=True)
class Protection:
    protected: Sequence[str]  # the workspace's own globs
    unlocks: Sequence[str] = ()
    scope: Sequence[str] = ()
    frozen: Collection[str] = ()  # the acceptance tests, which nothing unlocks
    tests_only: bool = False  # for a planner

    def refusal(self, path: str, exists: bool) -> str | None:
        """Why `path` may not be added or, if it `exists`, changed, deleted or given another mode."""
        if matches(COCKPIT, path.lower()):
            return f"{path} is cockpit's own file, which no agent may change"
        if path in self.frozen:
            return f"{path} is an acceptance test, frozen with the contract"
        is_test = matches(TESTS, path) or matches(SNAPSHOTS, path)
        if self.tests_only and not is_test:
            return f"{path} is not a test file; a plan may add only tests"
        if matches(self.unlocks, path):
            return None
        if matches(CI, path) or matches(self.protected, path):
            return f"{path} is protected, and the contract does not unlock it"
        if is_test and exists and not matches(SNAPSHOTS, path):
            return f"{path} is an existing test, which is protected unless the contract unlocks it"
        if self.scope and not is_test and not matches(self.scope, path):
            return f"{path} is outside the contract's scope ({', '.join(self.scope)})"
        return None


def spread(reviewed: Collection[str] | None, paths: Sequence[str]) -> list[str]:
    """The files that a change has reached since the evaluator's first verdict, tests aside."""
    if reviewed is None:
        return []
    return [path for path in paths if path not in reviewed and not matches(TESTS, path)]
