"""Locks that the kernel frees when their holder dies."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cockpit.model.records import Fire


@contextmanager
def hold(path: Path) -> Iterator[int]:
    """Waits for the lock. A child that inherits the yielded descriptor holds it too."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file.fileno()


@contextmanager
def hold_shared(path: Path) -> Iterator[None]:
    """Waits until nobody `hold`s the lock, and keeps them out. As in `is_held`, the file is opened read-only."""
    with open(os.open(path, os.O_RDONLY | os.O_CREAT, 0o666), "rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


@contextmanager
def attempt(path: Path, patience: float = 0) -> Iterator[bool]:
    """Yields whether the lock was taken. Retries for `patience` seconds, since `is_held` holds a lock for a moment."""
    with path.open("a") as file:
        deadline = time.monotonic() + patience
        while not (taken := _try(file.fileno(), fcntl.LOCK_EX)) and time.monotonic() < deadline:
            time.sleep(0.01)
        yield taken


@contextmanager
def waiting(path: Path, pulse: Callable[[], None], *, shared: bool = False) -> Iterator[None]:
    """Waits for the lock, and meanwhile calls `pulse`, which may raise. Several may hold a `shared` lock at once."""
    with path.open("a") as file:
        while not _try(file.fileno(), fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            pulse()
            time.sleep(0.03)
        yield


def is_held(path: Path) -> bool:
    """Whether the lock is held. The file is opened read-only, so that no process that watches its folder wakes up."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return not _try(file.fileno(), fcntl.LOCK_SH)
    return False


def of_fire(state_dir: Path, fire: Fire) -> Path:
    """Returns the lock that a fire holds while it runs. It is in the log's folder, so clean-up removes both."""
    return state_dir / "fires" / fire.id / "lock"


def is_alive(state_dir: Path, fire: Fire) -> bool:
    return fire.ended is None and is_held(of_fire(state_dir, fire))


def _try(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
