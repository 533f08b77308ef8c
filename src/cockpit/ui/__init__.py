"""The screen. It shows what the ledger holds and calls the operator's actions; the loops run without it."""

import gc
from concurrent.futures import ThreadPoolExecutor

from cockpit.workspace.workspace import NotSetUp, Workspace


def run(ws: Workspace) -> None:
    gc.disable()  # Starting up makes no garbage, and a collection would delay the first frame.
    try:
        with ThreadPoolExecutor(1) as pool:  # Load the config while Textual is being imported.
            configured = pool.submit(read_config, ws)
            from cockpit.ui.app import Cockpit
        app = Cockpit(ws, "overview" if configured.result() else "setup")
        app.run()
    finally:
        gc.enable()
    if app.return_code:
        raise SystemExit(app.return_code)


def read_config(ws: Workspace) -> bool:
    """Loads the config; returns False if there is none. If the supervisor runs, falls back on the last valid config."""
    ws.running = ws.supervised()
    try:
        ws.reload()
    except NotSetUp:
        return False
    finally:
        ws.close()  # A connection to the ledger belongs to the thread that opened it.
    return True
