"""Locks that the kernel frees when their holder dies."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def hold(path: Path) -> Iterator[int]:
    """Wait for the lock. A child that inherits the yielded descriptor holds it too."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()


@contextmanager
def attempt(path: Path, patience: float = 0) -> Iterator[bool]:
    """Take the lock if it is free. Some `patience` outlasts another process that is only looking."""
    with path.open("a") as file:
        deadline = time.monotonic() + patience
        while not (taken := _try(file.fileno(), fcntl.LOCK_EX)) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield taken


def is_held(path: Path) -> bool:
    with path.open("a") as file:
        return not _try(file.fileno(), fcntl.LOCK_SH)


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
