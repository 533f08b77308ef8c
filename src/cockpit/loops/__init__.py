"""The loops. Each is a module with `has_work(ws, name)` and `run(fire)`, and is named in `CADENCES`."""

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from cockpit.config.schema import CADENCES
from cockpit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cockpit.loops.support.running_fire import RunningFire
    from cockpit.model.outcome import Outcome


class Loop(Protocol):
    def has_work(self, ws: Workspace, name: str) -> bool:
        """Whether the loop should fire now. Keep it cheap: the supervisor asks whenever the ledger changes."""

    def run(self, fire: "RunningFire") -> "Outcome": ...


def find(name: str) -> Loop:
    """Returns the loop's module. A custom loop from the config uses the analyst's module, with its own prompt."""
    return cast(Loop, import_module(f"cockpit.loops.{name if name in CADENCES else 'analyst'}"))
