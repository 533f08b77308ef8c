"""Reads the projects of a hub, each in a thread worker of its own, so that a slow one holds up no other."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from textual.widget import Widget

from cockpit.hub.membership import Member
from cockpit.model.clock import Clock
from cockpit.operator.views import projects
from cockpit.operator.views.projects import Project
from cockpit.ui import feed
from cockpit.ui.watcher import Listener, Watcher
from cockpit.workspace.watch import state_paths
from cockpit.workspace.workspace import Workspace

RECHECK = 5.0  # seconds between polls of the project list, of each supervisor and of unreadable projects
REOPEN = 60.0  # seconds after which a project is reopened, to pick up a new config or a new day


class Reading(NamedTuple):
    project: Project
    ws: Workspace | None  # None if the project cannot be read


class ProjectsFeed:
    """Keeps `members` and `readings` current. It changes them only on the screen's thread, and then calls `changed`."""

    def __init__(self, page: Widget, changed: Callable[[], None]) -> None:
        self._page, self._changed = page, changed
        self.members: list[Member] = []
        self.readings: dict[Member, Reading] = {}
        self._stops: dict[Member | None, threading.Event] = {}  # None stands for the `_read_list` thread.

    def start_list(self, ws: Workspace) -> None:
        if not self._stops:
            self._start(None, partial(self._read_list, ws.for_another_thread()))

    def start_projects(self, watcher: Watcher, clock: Clock) -> None:
        """Starts a thread for each listed project that has none, unless the feed has been stopped."""
        for member in self.members:
            if self._stops and member not in self._stops:
                self._start(member, partial(self._read_project, member, watcher, clock))

    def stop(self) -> None:
        while self._stops:
            self._stops.popitem()[1].set()

    def _start(self, key: Member | None, work: Callable[[threading.Event], None]) -> None:
        stop = self._stops[key] = threading.Event()
        self._page.run_worker(partial(work, stop), description="projects", thread=True)

    def _tell(self, stop: threading.Event, take: Callable[[], object]) -> None:
        def deliver() -> None:
            if not stop.is_set():
                take()
                self._changed()

        if not stop.is_set():
            self._page.app.call_later(deliver)

    def _read_list(self, ws: Workspace, stop: threading.Event) -> None:
        told = None
        with closing(ws):
            while not stop.is_set():
                with suppress(OSError):
                    if (members := projects.listed(ws)) != told:
                        told = members
                        self._tell(stop, partial(self._listed, members))
                stop.wait(RECHECK)

    def _listed(self, members: list[Member]) -> None:
        for member in set(self.members) - set(members):
            self.readings.pop(member, None)
            self._stops.pop(member, threading.Event()).set()
        self.members = members

    def _read_project(self, member: Member, watcher: Watcher, clock: Clock, stop: threading.Event) -> None:
        def tell(project: Project, ws: Workspace | None) -> None:
            self._tell(stop, partial(self.readings.update, {member: Reading(project, ws)}))

        woken = threading.Event()
        while not stop.is_set():
            try:
                with closing(projects.enter(member, clock)) as ws:
                    seen, until = None, time.monotonic() + REOPEN
                    watcher.listen(woken, Listener(state_paths(ws), woken.set))
                    while not stop.is_set() and time.monotonic() < until and ws.git_dir.is_dir():
                        woken.clear()
                        if (current := feed.version(ws)) != seen:
                            seen = current
                            tell(projects.read(member, ws), ws.for_another_thread())
                            stop.wait(feed.PAUSE)
                        woken.wait(RECHECK)
            except Exception as error:  # Whatever a damaged project raises, the others stay on screen.
                watcher.listen(woken, None)
                tell(projects.unknown(member, error), None)
                stop.wait(RECHECK)
        watcher.listen(woken, None)
