"""Waiting for files to change. This is the only module that uses watchfiles."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from cockpit.model.errors import Refused
from cockpit.workspace.workspace import Workspace

SLOW = 5.0  # a wait's default timeout in seconds, since no file changes when a process dies or frees a lock
STEP, LIVE_STEP = 0.5, 0.04  # seconds between reports of file events: by default, and with `live`


def state_paths(ws: Workspace) -> list[Path]:
    """Returns the paths that change when the ledger is written, the STOP file comes or goes, or the trunk moves."""
    branches = ws.git_dir / "refs" / "heads"
    try:
        return [ws.state_dir, branches / ws.trunk, ws.git_dir / "packed-refs", ws.git_dir / "reftable"]
    except Refused:  # The trunk is gone, and any new branch may take its place.
        return [ws.state_dir, branches]


def state_version(ws: Workspace) -> object:
    """Returns a value that changes whenever the ledger, the STOP file or the trunk does. It starts no process."""
    written = [_modified(path) for path in state_paths(ws)[1:]]
    return ws.ledger.version(), ws.stop_file.exists(), written


class Watch:
    """Watches files and the entries of folders, which need not exist yet, from a thread of its own.

    Create the watch, read the state, then wait: in that order, no change after the read is missed.
    A wake-up can be a false alarm, which `wait_until` filters out. Only one thread may wait.
    """

    def __init__(self, *paths: Path, live: bool = False, delay: float = 0) -> None:
        """Watching starts after `delay` seconds, so short work never loads watchfiles. Until then, assume changes."""
        self.closed = self._listening = False
        self._wake_ups: SimpleQueue[bool] = SimpleQueue()  # True comes from `poke`, False from the thread
        self._woken_at = self._checked_at = time.monotonic()
        self.follow(*paths, live=live)
        threading.Thread(target=self._run, args=[delay], daemon=True).start()

    def follow(self, *paths: Path, live: bool = False) -> None:
        """Watches these paths in place of the earlier ones. `live` reacts faster and costs more CPU."""
        self._paths = frozenset(path.resolve() for path in paths)
        self._step = LIVE_STEP if live else STEP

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
            self._checked_at = now = time.monotonic()
            if now >= deadline:
                return False
            if any(self._take_wake_ups(min(self._next_check(), deadline) - now)):
                break
        return True

    def may_have_changed(self) -> bool:
        """Returns at once whether the watched files may have changed, and so should be read again."""
        now = time.monotonic()
        if self._take_wake_ups(0) or not self._listening or now >= self._next_check():
            self._checked_at = now
            return True
        return False

    def _next_check(self) -> float:
        """Returns when to recheck even with no event, since a SQLite commit shows only after its last file event."""
        return self._checked_at + min(max(2 * (self._checked_at - self._woken_at), 0.05), SLOW)

    def _take_wake_ups(self, timeout: float) -> list[bool]:
        taken: list[bool] = []
        with suppress(Empty):
            taken.append(self._wake_ups.get(block=not self.closed, timeout=max(timeout, 0)))
            self._woken_at = time.monotonic()
            while True:
                taken.append(self._wake_ups.get_nowait())
        return taken

    def _run(self, delay: float) -> None:
        time.sleep(delay)
        while not self.closed:
            self._listening = False
            try:
                self._report_changes()
            except (OSError, RuntimeError, UnicodeError):
                # The machine is out of inotify instances, a folder vanished, or a name is not UTF-8.
                time.sleep(self._step)
                self._wake_ups.put(False)

    def _report_changes(self) -> None:
        """Queues a wake-up for each change, until the watch is closed or has to start again on other folders."""
        import watchfiles

        paths = self._paths
        folders = _nearest_folders(paths)
        # The loop below sleeps between batches, because watchfiles' own `step` delays each change by two steps.
        batches = watchfiles.watch(
            *folders,
            watch_filter=None,
            recursive=False,
            debounce=0,
            step=1,
            rust_timeout=1,
            yield_on_timeout=True,
        )
        for batch in batches:
            changed = {Path(name) for _, name in batch}
            is_first = not self._listening  # Changes before the first batch went unseen.
            self._listening = True
            if is_first or any(path in paths or path.parent in paths for path in changed):
                self._wake_ups.put(False)
            if (is_first or changed) and (changed & folders or _nearest_folders(paths) != folders):
                return
            time.sleep(self._step)
            if self.closed or self._paths != paths:
                return


def _nearest_folders(paths: frozenset[Path]) -> set[Path]:
    """Returns each path's nearest existing folder. A ref's file cannot be watched itself, since git replaces it."""
    return {next(filter(os.path.isdir, (path, *path.parents))) for path in paths}


def _modified(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns
    return None
