"""Keeps the machine from going to sleep in the middle of a fire."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

SYSTEMD = "/run/systemd/system"  # This folder exists only if systemd runs the machine.


@contextmanager
def kept_awake(why: str) -> Iterator[None]:
    """Blocks sleep while a child process lives. The child reads a pipe from us, so it exits even if we are killed."""
    helper = _start(why)
    try:
        yield
    finally:
        if helper:
            try:
                helper.communicate(timeout=0.5)
            except subprocess.TimeoutExpired:
                helper.kill()
                helper.wait()


def _start(why: str) -> subprocess.Popen[bytes] | None:
    if sys.platform == "darwin":
        argv = ["caffeinate", "-i"]
    elif os.path.isdir(SYSTEMD):
        argv = ["systemd-inhibit", "--what=idle:sleep", "--who=cockpit", f"--why={why}"]
    else:
        return None
    with suppress(OSError):
        quiet = subprocess.DEVNULL
        return subprocess.Popen(
            [*argv, "cat"], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
        )
    return None
