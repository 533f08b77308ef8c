"""Starts git through GitPython, and guards against the ways in which GitPython differs from `subprocess`.

Only `Git.execute` is used. GitPython's object API cannot read SHA-256, reftable or index v4 repositories.
"""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from cockpit.model.errors import BadInput
from cockpit.model.text import one_line

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "submodule.recurse=false",
)
# GitPython adds LC_ALL=C to these, which keeps git's messages in English.
_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
# These are set when cockpit is started from a git hook or alias, and would point git at another repository.
_LOCATORS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def start(
    folder: Path,
    args: Iterable[str],
    stdin: BinaryIO | int = subprocess.DEVNULL,
    env: Mapping[str, str] | None = None,
    keep: Iterable[int] = (),
) -> subprocess.Popen[bytes]:
    """Starts git in a session of its own, where Ctrl+C cannot stop it halfway and it cannot prompt.

    git inherits the file descriptors in `keep`, so it holds those locks even if cockpit dies.
    """
    if not shutil.which("git"):
        raise BadInput("git is not installed; install it")
    if not folder.is_dir():
        raise BadInput(f"{folder} is gone")
    env = {**_ENVIRONMENT, **(env or {})}
    # GitPython runs git in the current folder if it cannot enter `folder`. With -C, git fails instead.
    argv = ["git", "-C", str(folder.absolute()), *(word for setting in _SETTINGS for word in ("-c", setting))]
    # GitPython always passes on all of `os.environ`, so `/usr/bin/env -u` has to remove the unwanted variables.
    if unwanted := [f"-u{name}" for name in _LOCATORS if name in os.environ and name not in env]:
        argv = ["/usr/bin/env", *unwanted, *argv]
    handle = _gitpython(folder).execute(
        [*argv, *args], istream=stdin, env=env, as_process=True, start_new_session=True, pass_fds=tuple(keep)
    )
    # The handle would send git SIGTERM when it is garbage-collected, so the process is detached from it.
    child: subprocess.Popen[bytes] = handle.proc
    handle.proc = None
    return child


def end(child: subprocess.Popen[bytes]) -> None:
    """Ends a process and its children, such as ssh. SIGTERM comes first, so that git removes its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, number)
        with suppress(subprocess.TimeoutExpired):
            child.wait(1)


def _gitpython(folder: Path) -> Any:
    """Returns GitPython's command runner. It is untyped, since the types of `execute` omit Popen's options."""
    os.environ.pop("GIT_PYTHON_GIT_EXECUTABLE", None)  # A bad value would make the import below fail.
    try:
        import git  # The import is slow, and it fails unless `git version` works.
    except ImportError as error:
        raise BadInput(f"git cannot be run: {one_line(str(error), 300)}") from None
    return git.Git(folder)
