"""Reads a workspace's state in a thread worker, and hands it to the screen as `News` whenever it changes."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from textual.app import App

from cockpit.operator.views import overview
from cockpit.operator.views.load import Load, Loads
from cockpit.operator.views.overview import Absence, Summary
from cockpit.ui.watcher import Listener, Watcher
from cockpit.ui.workers import EXPECTED, Failed
from cockpit.workspace.watch import state_paths, state_version
from cockpit.workspace.workspace import Workspace

BUSY = 3.0  # seconds between reads while a fire runs, to update its elapsed time and CPU load
QUIET = 15.0  # seconds between reads while no fire runs, to update the countdowns
LOCK_CHECK = 3.0  # seconds between checks that the supervisor is alive, since its death changes no file
PAUSE = 0.25  # seconds to wait after a read, so that a burst of changes causes only one more read


class News(NamedTuple):
    ws: Workspace  # a copy of the workspace, holding the config that was in force at this read
    summary: Summary
    loads: dict[str, Load]  # the CPU and memory use of each running fire, by its id
    absence: Absence | None


def version(ws: Workspace) -> object:
    """Returns a value that changes whenever the workspace's state does. It is far cheaper than reading that state."""
    return state_version(ws), ws.supervised()


class Feed:
    def __init__(
        self, ws: Workspace, watcher: Watcher, app: App[None], receive: Callable[[News], None], failed: Failed
    ) -> None:
        self._ws, self._watcher, self._receive, self._failed = ws, watcher, receive, failed
        self._post = app.call_later
        self._woken, self._forced, self._closed = threading.Event(), threading.Event(), False
        self._loads, self._loads_at = Loads(), -BUSY
        self._seen_at = time.monotonic()
        self._config_commit: str | None = ""
        self.news: News | None = None
        self.first_read = threading.Event()  # set after the first read, even if that read fails
        app.run_worker(self._run, "feed", thread=True)

    def refresh(self) -> None:
        self._forced.set()
        self._woken.set()

    def close(self) -> None:
        self._closed = True
        self.refresh()
        if self.news:
            overview.mark_seen(self._ws)

    def _run(self) -> None:
        seen, due, problem = None, 0.0, ""
        with closing(self._ws.for_another_thread()) as ws:
            while not self._closed:
                self._woken.clear()
                try:
                    current = version(ws)
                    if self._forced.is_set() or current != seen or time.monotonic() >= due:
                        self._forced.clear()
                        self.news = self._read(ws)
                        seen, problem = current, ""
                        is_busy = self.news.summary.running or not self.news.summary.week
                        due = time.monotonic() + (BUSY if is_busy else QUIET)
                        self._post(self._deliver, self.news)
                        self.first_read.set()
                        # Renew the watched paths after each read, because a new config can name another trunk.
                        self._watcher.listen(self, Listener(state_paths(ws), self._woken.set))
                        self._forced.wait(PAUSE)
                except EXPECTED as error:
                    due = time.monotonic() + BUSY
                    if str(error) != problem:
                        problem = str(error)
                        self._post(self._failed, problem)
                self.first_read.set()
                self._woken.wait(min(due - time.monotonic(), LOCK_CHECK))
        self._watcher.listen(self, None)

    def _deliver(self, news: News) -> None:
        if not self._closed and news is self.news:
            self._receive(news)

    def _read(self, ws: Workspace) -> News:
        """Reads the workspace's state. The first read leaves out the slow parts, since the first frame waits for it."""
        earlier, now = self.news, time.monotonic()
        if earlier is None:
            return News(ws.for_another_thread(), overview.summary(ws), {}, None)
        absence = earlier.absence if earlier.summary.week else overview.absence(ws)
        if now - self._seen_at >= QUIET:
            self._seen_at = now
            overview.mark_seen(ws)  # `close` also records the time, but never runs if the terminal is lost.
        if (tip := ws.head_of(ws.trunk)) != self._config_commit:
            self._config_commit = tip
            ws.running = True  # This makes `reload` keep the last valid config if the new one is invalid.
            ws.reload()
        summary, loads = overview.summary(ws, earlier.summary), earlier.loads
        if now - self._loads_at >= BUSY:
            self._loads_at, loads = now, self._loads.measure(summary.running)
        return News(ws.for_another_thread(), summary, loads, absence)
