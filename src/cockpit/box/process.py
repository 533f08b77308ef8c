"""A program in a box: started safely, read within bounded memory, and ended with all its children."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Literal, NamedTuple

from cockpit.box import bubblewrap, seatbelt
from cockpit.box.policy import Policy
from cockpit.config.schema import Command
from cockpit.model import limits
from cockpit.model.errors import Unavailable
from cockpit.model.text import one_line

Stream = Literal["out", "err"]
_CUT = b" [the rest of this line is cut]"

# Says that the box stands, then waits for a word from cockpit. bubblewrap misses a parent that dies in its
# first milliseconds; such a parent never gives the word.
_HANDSHAKE = ["/bin/sh", "-c", 'echo; read -r _ || exit; exec "$@"', "box"]


class Process:
    """Start it from a thread that outlives it: the kernel ends a box when that thread ends."""

    def __init__(self, policy: Policy, argv: list[str]) -> None:
        self._watched = not policy.enabled or sys.platform != "linux"
        self._child = subprocess.Popen(
            _boxed(policy, [*_HANDSHAKE, *argv]),
            cwd=policy.folder,
            env=policy.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self._child.stdout and self._child.stderr
        self._open: dict[int, Stream] = {
            self._child.stdout.fileno(): "out",
            self._child.stderr.fileno(): "err",
        }
        self._partial: dict[Stream, bytearray] = {"out": bytearray(), "err": bytearray()}
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        Thread(target=self._feed, daemon=True).start()
        if not self._child.stdout.read(1):
            said = one_line(self._child.stderr.read().decode(errors="replace"), 300)
            self.end()
            fix = bubblewrap.fix() if sys.platform == "linux" else seatbelt.FIX
            raise Unavailable(f"the box did not start ({said}); {fix}")
        self.send(b"\n")

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def send(self, data: bytes) -> None:
        """Never blocks, whether or not the program reads."""
        self._outbox.put(data)

    def close_input(self) -> None:
        self._outbox.put(None)

    @property
    def status(self) -> int | None:
        """The exit status, once it has ended and all its output has been read."""
        return None if self._open else self._child.poll()

    def chunks(self, timeout: float) -> list[tuple[Stream, bytes]]:
        """What arrives within `timeout`. An empty chunk marks a stream's end."""
        if not self._open:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(timeout)
            return []
        ended = self._child.poll() is not None
        ready, _, _ = select.select(list(self._open), [], [], timeout)
        # A stray child may hold the pipes open after the program itself has gone.
        quiet = list(self._open) if ended and not ready else []
        arrived = [(descriptor, os.read(descriptor, 1 << 16)) for descriptor in ready]
        arrived += [(descriptor, b"") for descriptor in quiet]
        return [(self._open[end] if data else self._open.pop(end), data) for end, data in arrived]

    def blocks(self, timeout: float) -> list[tuple[Stream, bytes]]:
        """The whole lines that arrive within `timeout`, not split. One over the limit is cut."""
        found: list[tuple[Stream, bytes]] = []
        for stream, data in self.chunks(timeout):
            partial = self._partial[stream]
            first, newline, rest = (data or b"\n" * bool(partial)).partition(b"\n")
            if len(partial) <= limits.EVENT_LINE:
                partial += first
            if newline:
                if len(partial) > limits.EVENT_LINE:
                    partial[1 << 16 :] = _CUT
                whole, newline, rest = rest.rpartition(b"\n")
                found.append((stream, b"".join((partial, newline, whole))))
                partial[:] = rest
        return found

    def end(self) -> None:
        if self._child.poll() is None:
            self._child.send_signal(signal.SIGTERM if self._watched else signal.SIGKILL)
        self._child.wait()
        # The pipes close when the last process in the box has died; only then is its folder still.
        deadline = time.monotonic() + 5
        while self._open and time.monotonic() < deadline:
            self.chunks(1)
        self._open.clear()
        self.close_input()
        for pipe in (self._child.stdout, self._child.stderr):
            assert pipe
            pipe.close()

    def _feed(self) -> None:
        assert self._child.stdin
        with contextlib.suppress(OSError), self._child.stdin as pipe:
            while (data := self._outbox.get()) is not None:
                unsent = memoryview(data)
                while unsent:
                    unsent = unsent[pipe.write(unsent) :]


def _boxed(policy: Policy, argv: list[str]) -> list[str]:
    if policy.enabled and sys.platform == "linux":
        return bubblewrap.wrap(policy, argv)
    if policy.enabled:
        argv = seatbelt.wrap(policy, argv)
    watchdog = Path(__file__).parent / "watchdog.py"
    return [sys.executable, "-I", str(watchdog), str(os.getpid()), *argv]


class Ran(NamedTuple):
    status: int | None  # None: it ran out of time
    output: str  # both streams, as they arrived
    stdout: str
    stderr: str
    seconds: float

    @property
    def ending(self) -> str:
        return (
            f"timed out after {self.seconds:.0f} s" if self.status is None else f"exit status {self.status}"
        )


def as_argv(command: Command, *arguments: str) -> list[str]:
    """`arguments` stay words of their own, whatever they hold."""
    if isinstance(command, list):
        return [*command, *arguments]
    return ["/bin/sh", "-c", f'{command.rstrip()} "$@"' if arguments else command, "sh", *arguments]


def run(
    policy: Policy,
    argv: list[str],
    timeout: float,
    pulse: Callable[[], None] = lambda: None,
    stdin: bytes = b"",
) -> Ran:
    """Run to the end. `pulse` is called several times a second and may raise to cut it short."""
    started = time.monotonic()
    both, each = Ends(), {"out": Ends(), "err": Ends()}
    with Process(policy, argv) as process:
        process.send(stdin)
        process.close_input()
        while process.status is None and time.monotonic() - started < timeout:
            pulse()
            for stream, data in process.chunks(min(0.2, timeout)):
                both.add(data)
                each[stream].add(data)
        status = process.status
    return Ran(status, both.text(), each["out"].text(), each["err"].text(), time.monotonic() - started)


class Ends:
    """The start and the end of any amount of output."""

    def __init__(self) -> None:
        self._kept, self._cut = bytearray(), 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (over := len(self._kept) - limits.OUTPUT) > 0:
            del self._kept[limits.OUTPUT // 2 : limits.OUTPUT // 2 + over]
            self._cut += over

    def text(self) -> str:
        half, mark = limits.OUTPUT // 2, f"\n[… {self._cut:,} bytes cut …]\n".encode() * bool(self._cut)
        return (self._kept[:half] + mark + self._kept[half:]).decode(errors="replace")
