"""Watches the projects of a hub, each from a thread of its own, so that a slow one holds up no other."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from cockpit.hub.membership import Member
from cockpit.operator.views import projects
from cockpit.operator.views.overview import twin
from cockpit.operator.views.projects import Project
from cockpit.ui import feed
from cockpit.ui.workers import Post, crash
from cockpit.workspace.workspace import Workspace

AGAIN = 20  # ticks until the list, or a project that could not be read, is read again
FRESH = 60.0  # seconds after which a project is opened anew, for its config and the turn of the day


class Seen(NamedTuple):
    project: Project
    ws: Workspace | None  # None if it is unknown


class Fleet:
    """Apart from what the threads run, it belongs to the screen's thread."""

    def __init__(self, post: Post, changed: Callable[[], None]) -> None:
        self._post, self._changed = post, changed
        self.members: list[Member] = []
        self.seen: dict[Member, Seen] = {}
        self._stops: dict[Member | None, threading.Event] = {}  # the list's own is under None

    def watch(self, ws: Workspace) -> None:
        if not self._stops:
            self._start(None, partial(self._list, twin(ws)))

    def rest(self) -> None:
        while self._stops:
            self._stops.popitem()[1].set()

    def follow(self, ws: Workspace) -> None:
        """Begins to read the projects that are new on the list."""
        for member in self.members if self._stops else ():
            if member not in self._stops:
                self._start(member, partial(self._follow, member, ws))

    def _start(self, key: Member | None, work: Callable[[threading.Event], None]) -> None:
        stop = self._stops[key] = threading.Event()

        def run() -> None:
            try:
                work(stop)
            except Exception as error:
                self._tell(stop, partial(crash, error))

        threading.Thread(target=run, daemon=True).start()

    def _tell(self, stop: threading.Event, take: Callable[[], object]) -> None:
        def deliver() -> None:
            if not stop.is_set():
                take()
                self._changed()

        if not stop.is_set():
            self._post(deliver)

    def _list(self, ws: Workspace, stop: threading.Event) -> None:
        told = None
        with closing(ws):
            while not stop.is_set():
                with suppress(OSError):
                    if (members := projects.listed(ws)) != told:
                        told = members
                        self._tell(stop, partial(self._listed, members))
                stop.wait(AGAIN * feed.TICK)

    def _listed(self, members: list[Member]) -> None:
        for member in set(self.members) - set(members):
            self.seen.pop(member, None)
            self._stops.pop(member, threading.Event()).set()
        self.members = members

    def _follow(self, member: Member, like: Workspace, stop: threading.Event) -> None:
        def tell(project: Project, ws: Workspace | None) -> None:
            self._tell(stop, partial(self.seen.update, {member: Seen(project, ws)}))

        while not stop.is_set():
            try:
                with closing(projects.enter(member, like.clock)) as ws:
                    known, until = None, time.monotonic() + FRESH
                    while not stop.is_set() and time.monotonic() < until and ws.git_dir.is_dir():
                        if (signs := feed.signs(ws)) != known:
                            known = signs
                            tell(projects.read(member, ws), twin(ws))
                        stop.wait(3 * feed.TICK)
            except Exception as error:  # whatever a damaged project raises, the others stay on screen
                tell(projects.unknown(member, error), None)
                stop.wait(AGAIN * feed.TICK)
