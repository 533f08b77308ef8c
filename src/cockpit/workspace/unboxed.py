"""Runs the operator's own programs that talk to other machines. They run outside the box, and cannot prompt."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from cockpit.git.process import end


def run(
    argv: list[str], folder: Path, env: Mapping[str, str], timeout: float, input: bytes = b""
) -> subprocess.CompletedProcess[bytes] | None:
    """Runs the program in a new session, where it has no terminal to prompt on. Returns None if it times out."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    ) as child:
        try:
            out, err = child.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            end(child)
            return None
    return subprocess.CompletedProcess(argv, child.returncode, out, err)
