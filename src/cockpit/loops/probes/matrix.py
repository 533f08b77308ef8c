"""Whether the last row of the matrix describes the trunk as it is."""

from cockpit.model.evidence import Probe
from cockpit.model.text import duration
from cockpit.tasks.matrix import STALE
from cockpit.workspace.workspace import Workspace


def probe(ws: Workspace) -> Probe:
    last = ws.ledger.matrix.last()
    if last is None:
        return Probe("matrix", "unknown", "nothing has been measured yet")
    if unknown := [name for name, value in last.cells.items() if value is None]:
        return Probe("matrix", "unknown", f"{', '.join(unknown)} could not be measured")
    if last.commit != ws.tip():
        return Probe("matrix", "fail", "the trunk has moved since the last row")
    age = max(ws.clock() - last.at, 1)
    return Probe("matrix", "fail" if age > STALE else "pass", f"the last row is {duration(age)} old")
