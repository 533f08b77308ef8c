"""Reading and removing files that code in a box could have written or replaced."""

import os
import shutil
import stat
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import BufferedReader
from pathlib import Path

from cockpit.model import limits
from cockpit.model.errors import BadInput

MANY = 50  # With more subfolders than this, `remove` deletes them in parallel, which is then faster.


@contextmanager
def opened(folder: Path, name: str) -> Iterator[BufferedReader | None]:
    """Yields the open file, or None unless it is a regular file in `folder`: links can leak secrets, and pipes hang."""
    file = None
    with ExitStack() as stack:
        with suppress(OSError, RuntimeError):  # A loop of links raises RuntimeError.
            path = (folder / name).resolve()
            if path.is_relative_to(folder.resolve()):
                file = stack.enter_context(open(path, "rb", opener=_without_waiting))
        yield file if file and stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)


def read(folder: Path, name: str, limit: int) -> bytes | None:
    with opened(folder, name) as file:
        return read_whole(file, name, limit) if file else None


def read_whole(file: BufferedReader, name: str, limit: int) -> bytes:
    size = os.fstat(file.fileno()).st_size
    if size > limit:
        raise BadInput(f"{name} is over the limit of {limit / limits.MB:g} MB; make it smaller")
    return file.read(size)


def remove(folder: Path) -> None:
    """Removes a folder, even if parts of it are read-only, as Go's module cache is."""
    parts = [] if folder.is_symlink() else [folder]
    for _ in range(3):
        parts = [inner for part in parts for inner in _folders_in(part)]
    if len(parts) > MANY:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            pool.map(partial(shutil.rmtree, ignore_errors=True), parts)
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


def _folders_in(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
