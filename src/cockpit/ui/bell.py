"""When to ring the bell. Loops in the background have no terminal, so the screen rings for them."""

from collections.abc import Sequence
from pathlib import Path

from cockpit.model.records import Decision
from cockpit.workspace.workspace import Workspace

QUIET_AFTER_PLAN = 600.0  # seconds after a still unanswered plan in which a new plan rings no bell


class Bell:
    def __init__(self) -> None:
        self._heard: dict[Path, int] = {}  # for each workspace, the highest decision id seen, as 12 for d12

    def is_due(self, ws: Workspace, waiting: Sequence[Decision]) -> bool:
        """Returns whether to ring for a decision that is new since the last call for `ws`; False on the first call."""
        heard = self._heard.get(ws.root)
        self._heard[ws.root] = max([heard or 0, *map(_number, waiting)])
        if heard is None or "bell" not in ws.config.notify:
            return False
        plans = [one.at for one in waiting if one.kind == "plan" and _number(one) <= heard]
        new = [one for one in waiting if _number(one) > heard]
        return any(one.kind != "plan" or not plans or one.at - max(plans) > QUIET_AFTER_PLAN for one in new)


def _number(decision: Decision) -> int:
    return int(decision.id[1:])
