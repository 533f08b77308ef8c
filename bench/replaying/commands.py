"""Runs git and cockpit."""

import subprocess
import sys
from pathlib import Path

TIMEOUT = 3600  # seconds


class CommandFailed(Exception):
    pass


def git(folder: Path, *words: str) -> str:
    return _run(["git", "-C", str(folder), *words], statuses=(0,))


def git_paths(folder: Path, command: str, *words: str) -> list[str]:
    return [path for path in git(folder, command, "-z", *words).split("\0") if path]


def cockpit(folder: Path, *words: str, statuses: tuple[int, ...] = (0,)) -> str:
    return _run([sys.executable, "-P", "-m", "cockpit", "-C", str(folder), *words], statuses)


def _run(argv: list[str], statuses: tuple[int, ...]) -> str:
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=TIMEOUT
    )
    if done.returncode not in statuses:
        raise CommandFailed(f"`{' '.join(argv)}` exited {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout
