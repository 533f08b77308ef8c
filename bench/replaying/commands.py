"""Runs git and cockpit."""

import compileall
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

TIMEOUT = 3600  # seconds


class CommandFailed(Exception):
    pass


def git(folder: Path, *words: str) -> str:
    return _run(["git", "-C", str(folder), *words], statuses=(0,))


def git_paths(folder: Path, command: str, *words: str) -> list[str]:
    return [path for path in git(folder, command, "-z", *words).split("\0") if path]


@contextmanager
def as_released(revision: str, folder: Path) -> Iterator[None]:
    """Meanwhile, `cockpit` runs that commit of this repository, with the libraries that are installed now."""
    folder.mkdir()
    git(Path(__file__).parents[2], "archive", f"--output={folder / 'source.tar'}", revision, "src")
    shutil.unpack_archive(folder / "source.tar", folder)
    compileall.compile_dir(folder / "src", quiet=2)
    with mock.patch.dict(os.environ, PYTHONPATH=str(folder / "src")):
        yield


def cockpit(folder: Path, *words: str, statuses: tuple[int, ...] = (0,)) -> str:
    return _run([sys.executable, "-P", "-m", "cockpit", "-C", str(folder), *words], statuses)


def _run(argv: list[str], statuses: tuple[int, ...]) -> str:
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=TIMEOUT
    )
    if done.returncode not in statuses:
        raise CommandFailed(f"`{' '.join(argv)}` exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout
