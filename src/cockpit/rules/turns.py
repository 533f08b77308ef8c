"""Which tasks must take turns because they change the same files, and how many fires a loop may have at once."""

from collections.abc import Sequence

from cockpit.model.contract import Contract
from cockpit.model.records import Task
from cockpit.rules.paths import is_prose, is_test

LONG = 5.0  # seconds after which a build or an evaluation counts as long work


def named_files(contract: Contract | None) -> set[str]:
    """Returns the product's files that the contract's `scope` names outright. A glob or a folder names none."""
    paths = [glob.removeprefix("./").lstrip("/") for glob in contract.scope] if contract else []
    files = [path for path in paths if not set(path) & set("*?[!") and "." in path.rpartition("/")[2]]
    return {path for path in files if not is_test(path) and not is_prose(path)}


def conflicted(task: Task) -> set[str]:
    return set(task.conflict.paths if task.conflict else ())


def is_short(task: Task) -> bool:
    """Whether the task's next fire is a plan, a landing or a quick task's, and no ordinary build or evaluation."""
    return task.quick or task.state not in ("ready", "building", "review")


def has_spare_place(parallel: int, busy: Sequence[tuple[Task, float]]) -> bool:
    """Whether short work gets one more place, since long work holds them all. `busy` has each fire's task and age."""
    return len(busy) == parallel and all(age > LONG and not is_short(task) for task, age in busy)
