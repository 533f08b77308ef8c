"""Gives regular turns to whatever takes the operator's answers from elsewhere.

This is no loop's work: a fire for each turn would cost too much, and a stall must be answered while the loops pause.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from cockpit.workspace.workspace import Workspace

Listen = Callable[[Workspace], None]
EVERY = 30.0  # seconds between turns
LAST_TURN = 5.0  # the most seconds for which a turn under way keeps the supervisor from leaving


@contextmanager
def listening(ws: Workspace, listen: Listen, *, meanwhile: bool) -> Iterator[None]:
    """Calls `listen` from a thread while the body runs, or without `meanwhile`, once before it and once after."""
    if not meanwhile:
        listen(ws)
        yield
        listen(ws)
        return
    is_over = threading.Event()

    def take_turns() -> None:
        while not is_over.is_set():
            # Each turn takes a new copy of the workspace, and so has the config that the supervisor last read.
            with closing(ws.for_another_thread()) as own:
                listen(own)
            is_over.wait(EVERY)

    thread = threading.Thread(target=take_turns, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join(LAST_TURN)
