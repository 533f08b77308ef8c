"""The states of a task, and every move between them."""

from cockpit.model.records import State

MOVES: dict[State, set[State]] = {
    # From these four, only a bypass or a prepared commit leads straight to `review`.
    "queued": {"planning", "review", "parked", "dropped"},
    "planning": {"plan-review", "review", "queued", "parked", "dropped"},
    "plan-review": {"ready", "review", "queued", "dropped"},
    "ready": {"building", "review", "queued", "parked", "dropped"},
    "building": {"review", "ready", "queued", "parked", "dropped"},
    "review": {"ship-review", "ready", "queued", "parked", "dropped"},
    "ship-review": {"landed", "review", "ready", "queued", "parked", "dropped"},
    "landed": {"shipped", "parked", "ship-review"},  # back, if it was sent to the remote and never arrived
    "parked": {"queued", "ready", "review", "ship-review", "dropped"},
    "shipped": {"reverted"},  # by the operator, with git
    "reverted": {"shipped", "dropped"},
    "dropped": set(),
}

# No loop has anything more to do for a task in one of these.

# Where a task that stopped in some state takes up again.
RESUMES: dict[State, State] = {
    "queued": "queued",
    "planning": "queued",
    "ready": "ready",
    "building": "ready",
    "review": "review",
    "ship-review": "ship-review",
    "landed": "ready",
}
