"""Worker threads, so that the screen's own thread never waits for git, a lock or the ledger."""

import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import Any, NamedTuple

from cockpit.model.errors import Refused
from cockpit.workspace.workspace import Workspace

Post = Callable[..., object]  # calls a function, with arguments, on the screen's thread
Failed = Callable[[str], object]  # is told why something could not be done
EXPECTED = (Refused, OSError, sqlite3.DatabaseError)


class Job(NamedTuple):
    ws: Workspace
    work: Callable[[Workspace], Any]
    done: Callable[[Any], object]
    failed: Failed


class JobQueue:
    """Runs jobs one at a time, on a thread that ends when the queue is empty."""

    def __init__(self, post: Post) -> None:
        self._post = post
        self._jobs: deque[Job] = deque()
        self._lock = threading.Lock()
        self._working = False
        self.pending = 0  # jobs whose result has not reached the screen yet

    def add(self, job: Job, *, replace: bool = False) -> None:
        """Queues the job. With `replace`, drops the jobs that have not started, as only the newest result matters."""
        with self._lock:
            if replace:
                self.pending -= len(self._jobs)
                self._jobs.clear()
            self._jobs.append(job)
            self.pending += 1
            if not self._working:
                self._working = True
                threading.Thread(target=self._work, daemon=True).start()

    def _next(self) -> Job | None:
        with self._lock:
            self._working = bool(self._jobs)
            return self._jobs.popleft() if self._jobs else None

    def _work(self) -> None:
        while job := self._next():
            try:
                with closing(job.ws.for_another_thread()) as ws:
                    result = job.work(ws)
                self._post(self._deliver, job.done, result)
            except EXPECTED as error:
                self._post(self._deliver, job.failed, str(error))
            except Exception as error:
                self._post(self._deliver, crash, error)

    def _deliver(self, receiver: Callable[[Any], object], value: object) -> object:
        self.pending -= 1
        return receiver(value)


def crash(error: Exception) -> None:
    """Raises a worker's unexpected error on the screen's thread, so that Textual reports it."""
    raise error
