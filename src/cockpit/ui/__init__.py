"""The screen. It shows what the ledger holds and calls the operator's actions; it owns no work."""

import gc

from cockpit.ledger import locks
from cockpit.workspace.workspace import NotSetUp, Workspace


def run(ws: Workspace) -> None:
    configured = read_config(ws)
    gc.disable()  # starting up makes no garbage, and looking for some delays the first frame
    try:
        from cockpit.ui.app import Cockpit

        app = Cockpit(ws, "overview" if configured else "setup")
        app.run()
    finally:
        gc.enable()
    if app.return_code:
        raise SystemExit(app.return_code)


def read_config(ws: Workspace) -> bool:
    """False if there is none yet. While loops run, the last good config serves their operator too."""
    supervisor = ws.state_dir / "supervisor.lock"
    ws.running = supervisor.exists() and locks.is_held(supervisor)
    try:
        ws.reload()
    except NotSetUp:
        return False
    return True
