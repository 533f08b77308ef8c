"""Tells the builder and the operator of what was written and is not in the commit."""

import os

from cockpit.model.evidence import Receipt, Result
from cockpit.model.records import Candidate
from cockpit.rules import leftovers
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts

SHOWN = 20
_ADVICE = (
    "If the change needs an ignored file, move it, or let .gitignore admit it; if not, delete it. "
    "An edit inside a submodule can never land: do without it, or ask the operator."
)


def add_to(receipt: Receipt, ws: Workspace, candidate: Candidate, checkouts: CleanCheckouts) -> None:
    """Call once the checks have run. Work that was left out goes back to the builder once, then to the operator."""
    earlier = [
        one
        for other in ws.ledger.candidates.where(task=candidate.task)
        if other.id != candidate.id and other.receipt
        for one in other.receipt.left_out
    ]
    # An ignored file that the setup or a check makes again is their output, and nothing is lost with it.
    current = [
        one
        for one in candidate.left_out
        if one.why != "ignored" or not os.path.lexists(checkouts.unedited().path / one.path)
    ]
    listed = [artifact.path.removeprefix("./") for artifact in candidate.artifacts]
    work = [one for one in current if leftovers.is_work(one, listed)]
    never_kept = [one for one in earlier if one.why == "submodule"]
    receipt.left_out = list(dict.fromkeys([*work, *current, *never_kept]))
    if untold := [one for one in work if one not in earlier]:
        lines = [*map(leftovers.described, untold[:SHOWN]), _ADVICE]
        receipt.rules.append(Result("left-out", "fail", "\n".join(lines)))
    receipt.flags += map(leftovers.described, [one for one in work if one not in untold][:SHOWN])
