"""Which tasks must take turns because they change the same files, and how many fires a loop may have at once."""

from collections.abc import Callable, Sequence

from cockpit.model.contract import Contract
from cockpit.model.records import Task
from cockpit.rules.paths import is_prose, is_test

LONG = 5.0  # seconds after which a fire is taken to be in the way of short work


def named_files(contract: Contract | None, is_folder: Callable[[str], bool]) -> set[str]:
    """Returns the product's files that the contract's `scope` names outright. A glob or a folder names none."""
    paths = [glob.removeprefix("./").lstrip("/") for glob in contract.scope] if contract else []
    files = [path for path in paths if not set(path) & set("*?!") and not path.endswith("/")]
    return {path for path in files if not is_test(path) and not is_prose(path) and not is_folder(path)}


def conflicted(task: Task) -> set[str]:
    return set(task.conflict.paths if task.conflict else ())


def _lane(task: Task) -> str:
    """Returns the kind of the task's next fire. Plans and landings are short, and builds and evaluations long."""
    if task.quick:
        return "quick"
    return "long" if task.state in ("ready", "building", "review") else "short"


def has_spare_place(task: Task, busy: Sequence[tuple[Task, float]]) -> bool:
    """Whether short work gets a place though other kinds of work hold them all. `busy` has each fire's task and age."""
    return _lane(task) != "long" and all(age > LONG and _lane(other) != _lane(task) for other, age in busy)
