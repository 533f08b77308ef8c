"""Naming a loop, and starting cockpit again as another process."""

import signal
import sys
from collections.abc import Callable

from cockpit.config.reading import nearest
from cockpit.model.errors import BadInput
from cockpit.model.text import one_line
from cockpit.workspace.workspace import Workspace


def known_loop(ws: Workspace, name: str) -> str:
    names = ws.config.loop_names
    if name not in names:
        raise BadInput(f"there is no loop `{one_line(name)}`; did you mean `{nearest(name, names)}`?")
    return name


def cockpit_command(ws: Workspace) -> list[str]:
    """-P, so that a `cockpit` folder in the operator's repository is never imported in place of this one."""
    return [sys.executable, "-P", "-m", "cockpit", "-C", str(ws.root)]


def catch_signals() -> Callable[[], str | None]:
    """From now on Ctrl+C and SIGTERM only ask for a stop. The function returned says whether one has."""
    caught: list[str] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: caught.append(f"stopped by {signal.Signals(number).name}"))
    signal.signal(signal.SIGHUP, lambda *_: None)  # a lost terminal stops nothing
    signal.signal(signal.SIGTSTP, lambda *_: None)  # Ctrl+Z would suspend the budgets, and not the agent
    return lambda: caught[0] if caught else None
