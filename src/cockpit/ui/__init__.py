"""The screen. It shows what the ledger holds and calls the operator's actions; it owns no work."""

import gc
from concurrent.futures import ThreadPoolExecutor

from cockpit.workspace.workspace import NotSetUp, Workspace


def run(ws: Workspace) -> None:
    gc.disable()  # starting up makes no garbage, and looking for some delays the first frame
    try:
        with ThreadPoolExecutor(1) as beside:  # git runs while Textual is imported
            configured = beside.submit(read_config, ws)
            from cockpit.ui.app import Cockpit
        app = Cockpit(ws, "overview" if configured.result() else "setup")
        app.run()
    finally:
        gc.enable()
    if app.return_code:
        raise SystemExit(app.return_code)


def read_config(ws: Workspace) -> bool:
    """False if there is none yet. While loops run, the last good config serves their operator too."""
    ws.running = ws.supervised()
    try:
        ws.reload()
    except NotSetUp:
        return False
    finally:
        ws.close()  # a connection belongs to the thread that opened it
    return True
