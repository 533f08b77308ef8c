"""Reading and removing files that code in a box has had its hands on."""

import os
import shutil
import stat
from pathlib import Path

from cockpit.model import limits
from cockpit.model.errors import BadInput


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
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
