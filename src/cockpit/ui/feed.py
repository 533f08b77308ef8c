"""Watches one workspace from a thread, and hands the screen a new glance when there is news."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from cockpit.operator.views import overview
from cockpit.operator.views.load import Load, Loads
from cockpit.operator.views.overview import Absence, Glance
from cockpit.ui.workers import EXPECTED, Post, crash
from cockpit.workspace.workspace import Workspace

TICK = 0.25  # seconds between looks at the ledger's version; twice that while nothing runs
BUSY = 1.0  # between glances while a fire runs, for its clock and its load
QUIET = 15.0  # and otherwise, for countdowns and a config that someone has committed


class News(NamedTuple):
    ws: Workspace  # with the config now in force
    glance: Glance
    loads: dict[str, Load]
    absence: Absence | None


def signs(ws: Workspace) -> object:
    """They differ when there is news, and are cheap enough to poll."""
    return ws.ledger.version(), ws.stop_file.exists(), ws.supervised(), _trunk_written(ws)


def _trunk_written(ws: Workspace) -> int | None:
    """git writes this file whenever the trunk moves. Asking for the tip could start a process each time."""
    try:
        return (ws.git_dir / "refs" / "heads" / ws.trunk).stat().st_mtime_ns
    except OSError:
        return None


class Feed:
    def __init__(
        self, ws: Workspace, post: Post, receive: Callable[[News], None], failed: Callable[[str], None]
    ) -> None:
        self._ws, self._post, self._receive, self._failed = ws, post, receive, failed
        self._wake, self._closed = threading.Event(), False
        self._loads = Loads()
        self.news: News | None = None
        self._configured, self._measured = time.monotonic(), -BUSY
        self.first = threading.Event()  # set once there is news, or a reason why not
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def poke(self) -> None:
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        if self.news:
            overview.mark_seen(self._ws)

    def _watch(self) -> None:
        seen, due, problem = None, 0.0, ""
        with closing(overview.twin(self._ws)) as ws:
            while not self._closed:
                try:
                    poked, now = self._wake.is_set(), signs(ws)
                    self._wake.clear()
                    if poked or now != seen or time.monotonic() >= due:
                        self.news = self._read(ws)
                        seen, problem = now, ""
                        wait = BUSY if self.news.glance.running or not self.news.glance.week else QUIET
                        due = time.monotonic() + wait
                        self._post(self._deliver, self.news)
                except EXPECTED as error:
                    if str(error) != problem:
                        problem = str(error)
                        self._post(self._failed, problem)
                except Exception as error:
                    self._closed = True
                    self._post(crash, error)
                self.first.set()
                self._wake.wait(
                    BUSY if problem else TICK if self.news and self.news.glance.running else 2 * TICK
                )

    def _deliver(self, news: News) -> None:
        if not self._closed and news is self.news:
            self._receive(news)

    def _read(self, ws: Workspace) -> News:
        """The first frame waits for the first news, so sums over days come with the second."""
        earlier, now = self.news, time.monotonic()
        if earlier is None:
            return News(overview.twin(ws), overview.glance(ws), {}, None)
        absence = earlier.absence if earlier.glance.week else overview.absence(ws)
        if now - self._configured >= QUIET:
            self._configured, ws.running = now, True  # a bad commit must not close the screen
            overview.mark_seen(ws)  # here too, since a lost terminal gives no warning
            ws.reload()
        seen, loads = overview.glance(ws, earlier.glance), earlier.loads
        if now - self._measured >= BUSY:
            self._measured, loads = now, self._loads.measure(seen.running)
        return News(overview.twin(ws), seen, loads, absence)
