"""Makes upstream's change, all but the tests, which the planner has written."""

import re
from typing import Any

from replaying.agent.checkout import Checkout
from replaying.agent.prompt import matches
from replaying.brief import Change

_UNFINISHED = re.compile(r"\b(TODO|FIXME)\b|(?i:not (yet )?implemented)|^\s*raise NotImplementedError")
_PROSE = ("*.md", "*.rst", "*.txt")


def build(checkout: Checkout) -> dict[str, Any]:
    contract = checkout.prompt.contract()
    locked = [path for path in checkout.ci_paths if not matches(contract.get("unlocks", []), path)]
    if locked and checkout.prompt.says("CI definition"):
        return {"status": "replan", "reason": f"`unlocks` lacks the CI definitions {', '.join(locked)}"}
    if not checkout.other_changes:
        return {"status": "neutral", "reason": "the acceptance tests are the whole change"}
    checkout.apply(checkout.other_changes)
    built = [change for change in checkout.other_changes if change.kind != "deleted"]
    return {"status": "candidate", "artifacts": [_artifact(change) for change in built]}


def _artifact(change: Change) -> dict[str, str]:
    if not matches(_PROSE, change.path) and any(map(_UNFINISHED.search, change.added_lines)):
        return {"path": change.path, "state": "stub", "follow_up": f"Finish what is marked in {change.path}"}
    return {"path": change.path, "state": "working", "step": "tests"}
