"""Runs the gateway's server in a thread of the fire, so that it dies with the fire."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cockpit.agents.gateway.gateway import Gateway
from cockpit.model.events import Note


@contextmanager
def serving(gateway: Gateway) -> Iterator[None]:
    """Serves during the `with` block. At its end, waits until each request in flight has been charged."""
    thread = threading.Thread(target=_serve, args=[gateway], daemon=True)
    thread.start()
    try:
        yield
    finally:
        gateway.closing.set()
        thread.join()


def _serve(gateway: Gateway) -> None:
    try:
        if gateway.listeners:
            # The server is slow to import, so it is loaded in this thread, while the agent starts.
            from cockpit.agents.gateway import server

            server.serve(gateway)
    except Exception as error:
        gateway.reports.put(Note(topic="error", text=f"cockpit's gateway failed: {error!r}"))
        gateway.closing.wait()
    finally:
        for listener in gateway.listeners.values():
            listener.close()
