"""Runs a program, and kills every process that it started once the program or cockpit has ended.

It stands in for a PID namespace where there is none: on macOS, and with the box turned off.
It is run as a script: `python watchdog.py COCKPIT_PID PROGRAM...`.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading

import psutil

PR_SET_CHILD_SUBREAPER = 36


def main(parent: int, argv: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # Orphans become this process's children.
    over = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: over.set())
    child, me = subprocess.Popen(argv), psutil.Process()
    threading.Thread(target=_wait, args=(child, over), daemon=True).start()
    os.close(0)
    seen: set[psutil.Process] = set()
    while not over.wait(0.1) and os.getppid() == parent:
        if sys.platform != "linux":
            seen = {process for process in seen if process.is_running()} | set(me.children(recursive=True))
    status = child.poll()
    while alive := [process for process in {*seen, *me.children(recursive=True)} if _alive(process)]:
        for process in alive:
            with contextlib.suppress(psutil.Error):
                process.kill()
    return 137 if status is None else status if status >= 0 else 128 - status


def _wait(child: subprocess.Popen[bytes], over: threading.Event) -> None:
    child.wait()
    over.set()


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
