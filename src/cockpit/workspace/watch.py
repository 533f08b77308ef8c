"""Waiting for files to change. This is the only module that uses watchfiles."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from types import SimpleNamespace

from cockpit.workspace.workspace import Workspace

SLOW = 5.0  # seconds to wait at most, because a death or a freed lock changes no file
STEP_MS, LIVE_STEP_MS = 100, 25  # watchfiles reports a change after one or two steps, and each step costs CPU
RETRY = 0.2  # seconds between wake-ups while the system refuses to watch


def state_paths(ws: Workspace) -> list[Path]:
    """Returns the paths that change when the ledger is written, STOP comes or goes, or the trunk moves."""
    return [ws.state_dir, ws.git_dir / "refs" / "heads" / ws.trunk, ws.git_dir / "reftable"]


def state_version(ws: Workspace) -> object:
    """Returns a value that differs after each real change to `state_paths`. It starts no process."""
    written = [_modified(path) for path in state_paths(ws)[1:]]
    return ws.ledger.version(), ws.stop_file.exists(), written


class Watch:
    """Watches files, and the entries of folders, from a thread of its own. They need not exist yet.

    Make the watch, read, then wait: a change between the read and the wait is never missed.
    A wake-up can be a false alarm, which `wait_until` filters out. Only one thread may wait.
    """

    def __init__(self, *paths: Path, live: bool = False) -> None:
        self.closed = False
        self._wake_ups: SimpleQueue[bool] = SimpleQueue()  # True stands for a poke
        self._last_wake_up = time.monotonic()
        self.follow(*paths, live=live)
        threading.Thread(target=self._run, daemon=True).start()

    def follow(self, *paths: Path, live: bool = False) -> None:
        """Watches these paths in place of the earlier ones. `live` reacts faster and costs more CPU."""
        self._wanted = frozenset(path.resolve() for path in paths), LIVE_STEP_MS if live else STEP_MS

    def poke(self) -> None:
        """Ends the current wait, or else the next one. Any thread or signal handler may call this."""
        self._wake_ups.put(True)

    def close(self) -> None:
        """Stops watching, and ends the current wait and all later ones. Any thread may call this."""
        self.closed = True
        self.poke()

    def wait(self, timeout: float = SLOW) -> bool:
        """Waits until something may have changed. Returns False if the time ran out first."""
        return bool(self._take_wake_ups(timeout)) or self.closed

    def wait_until(self, condition: Callable[[], object], timeout: float = SLOW) -> bool:
        """Waits until the condition holds or the watch is poked. Returns False if the time ran out first.

        Use this for the ledger: `watch.wait_until(lambda: state_version(ws) != seen)`.
        """
        deadline = time.monotonic() + timeout
        while not self.closed and not condition():
            now = time.monotonic()
            if now >= deadline:
                return False
            # SQLite writes its file before the commit can be read, and no event marks that later moment.
            # So the condition is checked again after a wake-up, at ever longer intervals.
            pause = max(2 * (now - self._last_wake_up), 0.05)
            if any(self._take_wake_ups(min(pause, deadline - now))):
                break
        return True

    def _take_wake_ups(self, timeout: float) -> list[bool]:
        taken: list[bool] = []
        with suppress(Empty):
            taken.append(self._wake_ups.get(block=not self.closed, timeout=max(timeout, 0)))
            self._last_wake_up = time.monotonic()
            while True:
                taken.append(self._wake_ups.get_nowait())
        return taken

    def _run(self) -> None:
        while not self.closed:
            try:
                self._report_changes()
            except (OSError, RuntimeError):  # The machine is out of inotify instances, or a folder vanished.
                time.sleep(RETRY)
                self._wake_ups.put(False)

    def _report_changes(self) -> None:
        """Returns when the watch is closed, or has to start again on other folders."""
        import watchfiles

        wanted, started = self._wanted, False
        paths, step = wanted
        folders = _nearest_folders(paths)

        def should_stop() -> bool:
            # watchfiles first asks this once it is listening. It missed any earlier change, hence a wake-up.
            nonlocal started
            if not started:
                started = True
                self._wake_ups.put(False)
            return self.closed or self._wanted != wanted

        stop = SimpleNamespace(is_set=should_stop)
        for changes in watchfiles.watch(
            *folders, watch_filter=None, debounce=0, step=step, stop_event=stop, recursive=False
        ):
            changed = {Path(name) for _, name in changes}
            if any(path in paths or path.parent in paths for path in changed):
                self._wake_ups.put(False)
            if not changed.isdisjoint(folders) or _nearest_folders(paths) != folders:
                return


def _nearest_folders(paths: frozenset[Path]) -> set[Path]:
    """A file is watched through its folder, because git replaces a ref's file instead of writing to it."""
    return {next(filter(os.path.isdir, (path, *path.parents))) for path in paths}


def _modified(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns
    return None
