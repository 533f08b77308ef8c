"""Lists that grow with the ledger: fires, tasks, and spend against movement."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from cockpit.model.records import Fire, MatrixRow, Task
from cockpit.operator import spend, trends
from cockpit.rules.moves import ENDED
from cockpit.tasks.assessment import bypassable
from cockpit.tasks.queue import Queue
from cockpit.workspace.workspace import Workspace

_WORDS = " || ' ' || ".join(
    f"coalesce(json_extract(body, '$.{field}'), '')" for field in ("loop", "stage", "stop", "reason")
)


def fires(ws: Workspace, words: str, *, idle: bool, last: int) -> list[Fire]:
    """Newest first. Every word has to match, or with a leading `!` must not; an id matches only itself."""
    conditions = ["1" if idle else "(+stage != '' OR verdict IS NOT 'explicitly-neutral')"]
    values: list[object] = []
    for given in words.lower().split()[:20]:
        word = given.removeprefix("!")
        if word[:1] in ("t", "f") and word[1:].isdecimal() and len(word) < 18:
            condition = "task IS ?" if word[0] == "t" else "id IS ?"
            values.append(word if word[0] == "t" else int(word[1:]))
        else:
            condition = f"instr(lower({_WORDS} || ' ' || coalesce(verdict, 'running')), ?)"
            values.append(word)
        conditions.append(f"NOT {condition}" if word != given else condition)
    return ws.ledger.fires.where(" AND ".join(conditions), *values, last=last)[::-1]


class Standing(NamedTuple):
    task: Task
    waits_for: str


def tasks(ws: Workspace, *, closed: int) -> list[Standing]:
    """The open ones in their order, then the newest of those that are over."""
    queue = Queue(ws)
    over = ws.ledger.tasks.where(f"state IN {ENDED}", last=closed)
    ids = {task.id for task in over}  # one may have ended between the two reads
    found = [Standing(task, queue.waits_for(task) or "") for task in queue.tasks if task.id not in ids]
    return found + [Standing(task, "") for task in sorted(over, key=lambda task: -(task.ended or 0))]


def in_the_way(ws: Workspace, task: str | None) -> list[str]:
    """What could be bypassed on the task's latest candidate."""
    candidate = ws.ledger.candidates.last("task = ?", task) if task else None
    return bypassable(candidate) if candidate else []


class Snapshot(NamedTuple):
    row: MatrixRow
    spent: float  # dollars in all, up to this row
    moved: dict[str, str]  # better, worse or same, against the column's previous value


class Movement(NamedTuple):
    snapshots: list[Snapshot]
    trends: list[trends.Trend]
    spend: spend.Spend
    unknown_runs: int  # whose cost is in no snapshot's sum


def movement(ws: Workspace, last: int = 500) -> Movement:
    rows = ws.ledger.matrix.where(last=last)
    costs = ws.ledger.db.execute(
        "SELECT at, json_extract(body, '$.spent.cost') FROM fires WHERE agent IS NOT NULL ORDER BY at"
    ).fetchall()
    moments, totals = [at for at, _ in costs], [0.0, *accumulate(cost or 0 for _, cost in costs)]
    snapshots, previous = [], dict[str, float]()
    for row in rows:
        values = {
            name: value for name, cell in row.cells.items() if (value := trends.number(cell)) is not None
        }
        moved: dict[str, str] = {
            name: trends.moved(ws.config, name, previous.get(name, value), value)
            for name, value in values.items()
        }
        previous |= values
        snapshots.append(Snapshot(row, totals[bisect_right(moments, row.at)], moved))
    unknown = sum(cost is None for _, cost in costs)
    return Movement(snapshots, trends.of(ws.config, rows), spend.report(ws), unknown)
