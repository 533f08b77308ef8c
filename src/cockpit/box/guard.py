"""Stops a program in a box before it has used up the machine's memory or disk."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cockpit.box.policy import Policy
from cockpit.model.limits import MB
from cockpit.model.text import one_line

if TYPE_CHECKING:
    import psutil

# The disk space that a box must leave free. If half of the space that is free at its start is less, that applies.
RESERVE = 2048 * MB
EVERY = 0.5  # seconds between two measurements of the memory
_IN_MEMORY = ("tmp", "var/tmp", "dev/shm")  # the files in these folders of a Linux box take up memory


class Guard:
    def __init__(self, policy: Policy) -> None:
        self._policy, self._since = policy, time.time() - 0.02  # A file's time can lag behind the clock.
        self._free = shutil.disk_usage(policy.folder).free
        self._reserve = min(RESERVE, self._free // 2)
        self._due = time.monotonic() + EVERY
        self.largest_file = self._free - self._reserve  # the size at which the kernel must stop any one file

    def overrun(self, pid: int) -> str | None:
        """Returns why the process `pid` and its children must be stopped, or None. It is cheap to call often."""
        if time.monotonic() < self._due:
            return None
        self._due = time.monotonic() + EVERY
        return self._memory(pid) or ("it was filling the disk" if self._files_that_fill_the_disk() else None)

    def clear_disk(self) -> str | None:
        """Returns a message if the program filled the disk, or else None. Call it once the program is dead.

        If one file holds at least half of what was written, and lies in the worktree's folder, that file is removed.
        """
        if not (written := self._files_that_fill_the_disk()):
            return None
        size, path = max(written)
        total, name = sum(size for size, _ in written), one_line(str(self._policy.inside(path)), 200)
        # A file in a folder that `box.write` has opened is the operator's, and is never removed.
        if size < total / 2 or not path.is_relative_to(self._policy.folder.parent):
            return f"it was filling the disk, with {_size(total)} in files such as {name}"
        # Otherwise the file would be saved with the agent's edits, and that copy would fill the rest of the disk.
        path.unlink(missing_ok=True)
        return f"it was filling the disk with {name} ({_size(size)}), which is now removed"

    def _files_that_fill_the_disk(self) -> list[tuple[int, Path]]:
        """Returns the size and path of each file that the box wrote, if those files have nearly filled the disk."""
        try:
            free = shutil.disk_usage(self._policy.folder).free
        except OSError:  # Someone has removed the worktree.
            return []
        if free > 1.1 * self._reserve:
            return []
        writable = [path for path, access in self._policy.rules.items() if access == "write"]
        writable += [self._policy.overlays.writes] if self._policy.overlays else []
        written = list(_files(writable, self._since))
        return written if sum(size for size, _ in written) > (self._free - self._reserve) / 3 else []

    def _memory(self, pid: int) -> str | None:
        import psutil

        limit = self._policy.memory or psutil.virtual_memory().total // 2
        try:
            processes = psutil.Process(pid).children(recursive=True)
        except psutil.Error:
            return None
        folders = _memory_folders(processes[-1].pid) if processes and self._policy.enabled else {}
        if sum(folders.values()) + sum(size for size, _ in _sizes(processes, exact=False)) <= limit:
            return None
        users = list(_sizes(processes, exact=True))
        if sum(folders.values()) + sum(size for size, _ in users) <= limit:
            return None
        users += [(size, f"the file /{Path(*path.parts[4:])}") for size, path in _files(folders, 0)]
        size, name = max(users, default=(0, "a deleted file"))
        largest = f"{one_line(name, 200)} took {_size(size)}"
        return f"it used more than the {_size(limit)} of memory that `box.memory` allows; {largest}"


def _sizes(processes: "list[psutil.Process]", *, exact: bool) -> Iterator[tuple[int, str]]:
    """Yields each process's memory in bytes. Only `exact`, which is slow, divides up shared pages and gives names."""
    import psutil

    for process in processes:
        with suppress(psutil.Error):
            if exact:
                memory = process.memory_full_info()
                yield getattr(memory, "pss", memory.uss), f"`{one_line(' '.join(process.cmdline()), 100)}`"
            else:
                yield process.memory_info().rss, ""


def _memory_folders(pid: int) -> dict[Path, int]:
    found = {}
    for name in _IN_MEMORY:
        with suppress(OSError):
            folder = Path(f"/proc/{pid}/root", name)
            is_the_machines = os.path.exists(f"/{name}") and folder.samefile(f"/{name}")
            found[folder] = 0 if is_the_machines else shutil.disk_usage(folder).used
    return {folder: size for folder, size in found.items() if size}


def _files(folders: Iterable[Path], since: float) -> Iterator[tuple[int, Path]]:
    """Yields the size on disk and the path of each file that was written after `since`."""
    for parent, _, names in (level for folder in folders for level in os.walk(folder)):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                if status.st_mtime >= since:
                    yield status.st_blocks * 512, Path(parent, name)


def _size(size: int) -> str:
    return f"{size / (1024 * MB):.1f} GB" if size >= 1024 * MB else f"{size / MB:.0f} MB"
