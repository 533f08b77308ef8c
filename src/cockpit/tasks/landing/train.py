"""The merge train: approved candidates are stacked, each on the one ahead, so that all can be checked at once.

Nothing is stored about it. It is worked out from the candidates' parents, so no crash can leave it half changed.
It only decides what is worth checking: the gate still lands a commit only if it was checked, on the trunk's tip.
"""

from collections.abc import Iterable
from typing import NamedTuple

from cockpit.config.schema import CONFIG_FILE
from cockpit.ledger import landings
from cockpit.model.records import Candidate, Task
from cockpit.rules import verdict
from cockpit.workspace.workspace import Workspace


class Place(NamedTuple):
    ahead: str | None  # the task that must land, or leave the train, just before this one
    base: str | None  # the commit to stack it on; None until the candidate ahead has its own place
    waits_for: str | None = None


def line_up(
    ws: Workspace, approved: Iterable[tuple[Task, Candidate]], landed: Task | None
) -> dict[str, Place]:
    """Returns each task's place. `landed` is the task, if any, that has left the train and is not settled yet."""
    tip, places = ws.tip(), {}
    ahead, base = (landed.id, _behind_landed(ws, landed, tip)) if landed else (None, tip)
    for task, candidate in sorted(approved, key=_time_of_joining):
        if candidate.commit == tip:  # It is landing at this moment.
            ahead, base = None, candidate.parent
        is_stacked = candidate.parent == base
        is_checked = is_stacked and not task.unchecked
        # Its fault may lie in a candidate ahead that never lands, so it is sent back only once it is the first.
        is_in_doubt = not _may_land(ws, task, candidate) if is_checked else candidate.does_not_stack

        if ahead and (is_in_doubt or is_checked or base is None):
            places[task.id] = Place(ahead, base, f"{ahead}, which is ahead of it in the train")
        else:
            places[task.id] = Place(ahead, base)
        ahead = task.id
        if not is_in_doubt:
            base = _behind(candidate) if is_stacked else None
    return places


def _time_of_joining(car: tuple[Task, Candidate]) -> tuple[float, float]:
    task, candidate = car
    return max(task.since, candidate.approval.at if candidate.approval else 0), task.rank


def _may_land(ws: Workspace, task: Task, candidate: Candidate) -> bool:
    return verdict.of_candidate(candidate, ws.ledger.plans.get(task.plan).contract).may_land


def _behind(candidate: Candidate) -> str | None:
    """Returns the base for the next candidate. A new config must land first, since it says how the next is checked."""
    return None if CONFIG_FILE in candidate.paths else candidate.commit


def _behind_landed(ws: Workspace, landed: Task, tip: str) -> str | None:
    candidate = ws.ledger.candidates.get(landed.candidate)
    if candidate.after_ship_failure or landed.to_revert:
        return None
    return _behind(candidate) if landings.land_when_sent(ws.ledger) else tip
