"""The screen's one file watcher. `Feed`, `ProjectsFeed` and `LogPane` share it, as even an idle watcher costs CPU."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from textual.app import App

from cockpit.model.clock import DAY
from cockpit.workspace.watch import Watch


class Listener(NamedTuple):
    paths: Sequence[Path]
    wake: Callable[[], object]  # It is called on the watcher's thread, often when nothing has changed.
    live: bool = False  # If set, changes are reported sooner, at a higher cost in CPU.


class Watcher:
    """Wakes all listeners when any of their paths may have changed. Any thread may call its methods."""

    def __init__(self) -> None:
        self._listeners: dict[object, Listener] = {}
        self._lock = threading.Lock()
        self._watch: Watch | None = None

    def start(self, app: App[None]) -> None:
        with self._lock:
            self._watch = Watch(*self._paths(), live=self._is_live())
        app.run_worker(partial(self._run, self._watch), "watcher", thread=True)

    def close(self) -> None:
        if self._watch:
            self._watch.close()

    def listen(self, owner: object, listener: Listener | None) -> None:
        with self._lock:
            self._listeners.pop(owner, None)
            if listener:
                self._listeners[owner] = listener
            if self._watch:
                self._watch.follow(*self._paths(), live=self._is_live())

    def _paths(self) -> list[Path]:
        return [path for listener in self._listeners.values() for path in listener.paths]

    def _is_live(self) -> bool:
        return any(listener.live for listener in self._listeners.values())

    def _run(self, watch: Watch) -> None:
        # `wait_until` calls `_wake_all` several times for one change, as SQLite writes before a commit is readable.
        while not watch.closed:
            watch.wait_until(self._wake_all, DAY)

    def _wake_all(self) -> None:
        for listener in list(self._listeners.values()):
            listener.wake()
