"""Reading and removing files that code in a box has had its hands on."""

import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from cockpit.model import limits
from cockpit.model.errors import BadInput

MANY = 50  # folders, from which removing them side by side pays


def read(folder: Path, name: str, limit: int) -> bytes | None:
    """A plain file inside `folder`. A link could lead to the operator's secrets, and a pipe would hang."""
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()):
        return None
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    facts = os.fstat(descriptor)
    if not stat.S_ISREG(facts.st_mode):
        os.close(descriptor)
        return None
    with open(descriptor, "rb") as file:
        if facts.st_size > limit:
            raise BadInput(f"{name} is over the limit of {limit / limits.MB:g} MB; make it smaller")
        return file.read(limit)


def remove(folder: Path) -> None:
    """Even where folders were made read-only, as Go's module cache is."""
    parts = [] if folder.is_symlink() else [folder]
    for _ in range(3):
        parts = [inner for part in parts for inner in _folders_in(part)]
    if len(parts) > MANY:  # a large checkout, or node_modules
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
