"""Tells the builder and the operator about files that the builder wrote but that are not in the commit."""

import glob

from cockpit.model.evidence import LeftOut, Receipt, Result
from cockpit.model.records import Candidate
from cockpit.rules import leftovers
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts

SHOWN = 20
_ADVICE = (
    "If the change needs an ignored file, move it, or let .gitignore admit it; if not, delete it. "
    "An edit inside a submodule can never land: do without it, or ask the operator."
)


def add_to(receipt: Receipt, candidate: Candidate, checkouts: CleanCheckouts) -> None:
    """Adds left-out files to `receipt`. A needed one fails it the first time, then is a flag. Call after the checks."""
    ledger = checkouts.ws.ledger
    others = [one for one in ledger.candidates.where(task=candidate.task) if one.id != candidate.id]
    earlier = [one for other in others if other.receipt for one in other.receipt.left_out]

    def is_output(one: LeftOut) -> bool:
        """Whether the file is ignored by git and the setup or a check has made it again, so that nothing is lost."""
        if one.why != "ignored":
            return False
        tree = checkouts.unedited()
        return bool(tree.box.find(tree.path, glob.escape(one.path)))

    current = [one for one in candidate.left_out if not is_output(one)]
    listed = [artifact.path.removeprefix("./") for artifact in candidate.artifacts]
    work = [one for one in current if leftovers.is_work(one, listed)]
    never_kept = [one for one in earlier if one.why == "submodule"]
    receipt.left_out = list(dict.fromkeys([*work, *current, *never_kept]))
    if untold := [one for one in work if one not in earlier]:
        lines = [*map(leftovers.described, untold[:SHOWN]), _ADVICE]
        receipt.rules.append(Result("left-out", "fail", "\n".join(lines)))
    receipt.flags += map(leftovers.described, [one for one in work if one not in untold][:SHOWN])
