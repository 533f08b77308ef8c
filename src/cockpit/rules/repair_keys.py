"""The `key` of a repair task, which says what is red and at which commit of the trunk."""

from cockpit.model.records import Task


def key(what: str, commit: str = "*") -> str:
    """`what` is "trunk" or a probe's name. Without `commit`, returns a pattern for the key at any commit."""
    return f"repair:{what}:{commit}"


def what_is_red(task: Task) -> str | None:
    return task.key.split(":")[1] if task.origin == "repair" and task.key else None
