"""Work that runs in Textual's workers, so that the screen's own thread never waits for git, a lock or the ledger."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from textual.app import App
from textual.worker import WorkType

from cockpit.model.errors import Refused
from cockpit.workspace.workspace import Workspace

Failed = Callable[[str], object]  # is told why something could not be done
EXPECTED = (Refused, OSError, sqlite3.DatabaseError)


class Job(NamedTuple):
    ws: Workspace
    work: Callable[[Workspace], Any]
    done: Callable[[Any], object]
    failed: Failed


class JobQueue:
    """Runs jobs one at a time, in the order in which they were added."""

    def __init__(self, app: App[None], topic: str) -> None:
        self._app, self._topic, self._turn = app, topic, asyncio.Lock()
        self._newest: Job | None = None
        self.pending = 0  # jobs whose result has not reached the screen yet

    def add(self, job: Job, *, replaceable: bool = False) -> None:
        """A replaceable job is dropped if another is added before it starts, as only the newest result matters."""
        self._newest, self.pending = job, self.pending + 1
        work: WorkType[None] = partial(self._run, job, replaceable)
        self._app.run_worker(work, group=self._topic, description=self._topic)

    async def _run(self, job: Job, replaceable: bool) -> None:
        async with self._turn:
            if replaceable and job is not self._newest:
                self.pending -= 1
                return
            try:
                self._app.call_later(self._deliver, job.done, await asyncio.to_thread(_work, job))
            except EXPECTED as error:
                self._app.call_later(self._deliver, job.failed, str(error))

    def _deliver(self, receiver: Callable[[Any], object], value: object) -> object:
        self.pending -= 1
        return receiver(value)


def _work(job: Job) -> object:
    with closing(job.ws.for_another_thread()) as ws:
        return job.work(ws)


class DaemonThreads(ThreadPoolExecutor):
    """Gives each worker a thread of its own. Python's pool would keep the program from ending while a git hangs."""

    def submit(self, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def run() -> None:
            try:
                future.set_result(work(*args, **kwargs))
            except Exception as error:
                future.set_exception(error)

        future.set_running_or_notify_cancel()
        threading.Thread(target=run, daemon=True).start()
        return future
