"""Checks a loop's name, builds the command that starts another cockpit process, and handles stop signals."""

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
    """Returns the command to run cockpit. -P stops Python from importing the repository's own `cockpit` folder."""
    return [sys.executable, "-P", "-m", "cockpit", "-C", str(ws.root)]


def catch_signals(on_stop: Callable[[], None] = lambda: None) -> Callable[[], str | None]:
    """Makes Ctrl+C and SIGTERM call `on_stop`, not kill. The returned function names the signal caught, if any."""
    caught: list[str] = []

    def handle(number: int, _: object) -> None:
        caught.append(f"stopped by {signal.Signals(number).name}")
        on_stop()

    signal.signal(signal.SIGINT, handle)
    signal.signal(signal.SIGTERM, handle)
    signal.signal(signal.SIGHUP, lambda *_: None)  # Losing the terminal must not stop the work.
    signal.signal(signal.SIGTSTP, lambda *_: None)  # Ctrl+Z would leave the agent running with no budget.
    return lambda: caught[0] if caught else None
