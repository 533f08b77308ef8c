"""When to ring. Loops in the background have no terminal, so the screen rings for them."""

from collections.abc import Sequence
from pathlib import Path

from cockpit.model.records import Decision
from cockpit.workspace.workspace import Workspace

BATCH = 600.0  # seconds within which a plan joins the plans that still wait


class Bell:
    def __init__(self) -> None:
        self._heard: dict[Path, int] = {}  # each workspace's newest decision

    def is_due(self, ws: Workspace, waiting: Sequence[Decision]) -> bool:
        """Never for what was waiting at the first look."""
        heard = self._heard.get(ws.root)
        self._heard[ws.root] = max([heard or 0, *map(_number, waiting)])
        if heard is None or "bell" not in ws.config.notify:
            return False
        plans = [one.at for one in waiting if one.kind == "plan" and _number(one) <= heard]
        return any(
            not (one.kind == "plan" and plans and one.at - max(plans) <= BATCH)
            for one in waiting
            if _number(one) > heard
        )


def _number(decision: Decision) -> int:
    return int(decision.id[1:])
