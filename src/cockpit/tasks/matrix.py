"""The state matrix: an append-only table with a row for each measurement of the trunk and a column for each metric."""

import csv
import io
from collections.abc import Sequence

from cockpit.config.schema import BEHAVIOURS
from cockpit.ledger import landings
from cockpit.ledger.facts import Fact
from cockpit.model.clock import DAY, stamp
from cockpit.model.evidence import Measurement
from cockpit.model.records import MatrixRow
from cockpit.rules.metrics import shown
from cockpit.workspace.workspace import Workspace

STALE = DAY
RECENT = 20

_BEHAVIOURS = Fact(BEHAVIOURS, int)  # how many shipped tasks turned a verify step from red to green


def add_row(
    ws: Workspace, commit: str, measured: Measurement | None, why: str, grades: dict[str, str] | None = None
) -> None:
    readings = measured.metrics if measured else {}
    cells: dict[str, float | str | None] = {BEHAVIOURS: float(_BEHAVIOURS.get(ws.ledger) or 0)}
    cells |= {name: readings[name].value if name in readings else None for name in ws.config.metrics}
    ws.ledger.matrix.add(MatrixRow(commit, {**cells, **(grades or {})}, why))


def count_behaviour(ws: Workspace) -> None:
    _BEHAVIOURS.set(ws.ledger, (_BEHAVIOURS.get(ws.ledger) or 0) + 1)


def row_due(ws: Workspace, tip: str, *, has_work: bool) -> str | None:
    """Returns why the matrix needs a new row, if it does. A landing needs none, since it adds its own."""
    last = ws.ledger.matrix.last()
    if last is None:
        return "first look"
    if last.commit != tip:
        landing = landings.under_way(ws.ledger)
        return None if landing or ws.ledger.tasks.count(state="landed") else "the trunk moved"
    return "the last row is over a day old" if has_work and ws.clock() - last.at > STALE else None


def recent(ws: Workspace) -> list[MatrixRow]:
    return ws.ledger.matrix.where(last=RECENT)


def columns(rows: Sequence[MatrixRow]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.cells))


def as_csv(rows: Sequence[MatrixRow]) -> str:
    names, out = columns(rows), io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    # The leading quote keeps a spreadsheet from running a column name as a formula.
    headers = [f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name for name in names]
    writer.writerow(["at", "commit", *headers])
    for row in rows:
        values = (row.cells.get(name) for name in names)
        cells = ["" if value is None else shown(value) for value in values]
        writer.writerow([stamp(row.at), row.commit, *cells])
    return out.getvalue()
