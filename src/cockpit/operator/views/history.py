"""The project's history: its fires, its tasks, and how its metrics and its total spend changed over time."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from cockpit.model.records import ENDED, Fire, MatrixRow, Task
from cockpit.operator.views import spend, trends
from cockpit.tasks.judging.assessment import bypassable
from cockpit.tasks.queue import Queue
from cockpit.workspace.workspace import Workspace


def fires(ws: Workspace, words: str, *, idle: bool, last: int) -> list[Fire]:
    """Returns the fires that match `words`, newest first. With `idle`, those that had no work are included."""
    return ws.ledger.fires.search(words.lower().split()[:20], idle=idle, last=last)[::-1]


class ListedTask(NamedTuple):
    task: Task
    waits_for: str


def tasks(ws: Workspace, *, closed: int) -> list[ListedTask]:
    """Returns the open tasks in the backlog's order, then up to `closed` ended tasks, newest first."""
    queue = Queue(ws)
    over = ws.ledger.tasks.where(state=ENDED, last=closed)
    ids = {task.id for task in over}  # A task that ended just now is still in `queue` too.
    found = [ListedTask(task, queue.waits_for(task) or "") for task in queue.tasks if task.id not in ids]
    return found + [ListedTask(task, "") for task in sorted(over, key=lambda task: -(task.ended or 0))]


def bypassable_checks(ws: Workspace, task: str | None) -> list[str]:
    candidate = ws.ledger.candidates.last(task=task) if task else None
    return bypassable(candidate) if candidate else []


class Snapshot(NamedTuple):
    row: MatrixRow
    spent: float  # the total dollars spent up to the time when `row` was measured
    moved: dict[str, str]  # by metric: "better", "worse" or "same", compared with its previous value


class Movement(NamedTuple):
    snapshots: list[Snapshot]
    trends: list[trends.Trend]
    spend: spend.Spend
    unknown_runs: int  # the number of runs of unknown cost, which `Snapshot.spent` leaves out


def movement(ws: Workspace, last: int = 500) -> Movement:
    rows = ws.ledger.matrix.where(last=last)
    costs = ws.ledger.fires.costs()
    moments, totals = [at for at, _ in costs], [0.0, *accumulate(cost or 0 for _, cost in costs)]
    snapshots, previous = [], dict[str, float]()
    for row in rows:
        numbers = {name: trends.number(cell) for name, cell in row.cells.items()}
        values = {name: value for name, value in numbers.items() if value is not None}
        moved: dict[str, str] = {
            name: trends.moved(ws.config, name, previous.get(name, value), value)
            for name, value in values.items()
        }
        previous |= values
        snapshots.append(Snapshot(row, totals[bisect_right(moments, row.at)], moved))
    unknown = sum(cost is None for _, cost in costs)
    return Movement(snapshots, trends.of(ws.config, rows), spend.report(ws), unknown)
