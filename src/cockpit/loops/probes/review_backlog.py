"""Whether too much waits for review."""

from cockpit.model.evidence import Probe
from cockpit.tasks import probing
from cockpit.workspace.workspace import Workspace


def probe(ws: Workspace) -> Probe:
    return probing.review_backlog(
        ws.ledger.tasks.count(state=("review", "ship-review")), "candidate", "waiting"
    )
