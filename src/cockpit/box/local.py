"""The box on this machine: bubblewrap on Linux, Seatbelt on macOS, or no sandbox where that is turned off."""

import glob
import os
import secrets
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from cockpit.box import bubblewrap, seatbelt, untrusted
from cockpit.box.guard import Guard
from cockpit.box.network.network import Network
from cockpit.box.policy import Policy
from cockpit.box.protocol import Box, Process, Stream
from cockpit.model.errors import Unavailable
from cockpit.model.text import one_line

# This shell prints a line to show that the box has started, and runs the program only once cockpit replies.
# The reply is needed since bubblewrap misses a death of cockpit in its first milliseconds. With none, the shell exits.
# The shell also limits each file to $1 blocks, and asks Linux to kill this program first if memory runs out.
_HANDSHAKE = """{ ulimit -f "$1"; echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
shift; echo; read -r _ || exit; exec "$@"
"""


class LocalBox(Box):
    def __init__(self, root: Path, network: Network) -> None:
        """`root` holds the box's folders. Programs in the box cannot write to `root` itself."""
        self._root, self.network = root, network

    def start(self, policy: Policy, argv: list[str]) -> Process:
        with ExitStack() as stack:
            network = stack.enter_context(closing(Network(None))) if policy.keeps_network else self.network
            process = LocalProcess(policy, argv, network)
            process.resources = stack.pop_all()
        return process

    def put(self, path: Path, data: bytes, *, mode: int = 0o644, append: bool = False) -> None:
        with ExitStack() as stack:
            # The folders are opened one by one, so that a program cannot swap in a link halfway.
            folder = os.open(self._root, os.O_RDONLY)
            stack.callback(os.close, folder)
            for name in path.parent.relative_to(self._root).parts:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
                folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                stack.callback(os.close, folder)
            draft = self._root / f".draft-{secrets.token_hex(4)}"
            stack.callback(draft.unlink, missing_ok=True)
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
            with open(os.open(path.name if append else draft, flags, mode, dir_fd=folder), "wb") as file:
                file.write(data)
            if not append:
                os.replace(draft, path.name, dst_dir_fd=folder)

    def open(self, folder: Path, name: str) -> AbstractContextManager[BufferedReader | None]:
        return untrusted.opened(folder, name)

    def find(self, folder: Path, pattern: str) -> list[str]:
        if os.path.realpath(folder) != str(folder):  # A link could lead out of the box.
            return []
        names = sorted(glob.glob(pattern, root_dir=folder, include_hidden=True))
        return [f"{name}/" if _is_folder(folder / name) else name for name in names]

    def remove(self, folder: Path, name: str, *, recursive: bool = False) -> None:
        path = folder / name
        if not path.parent.resolve().is_relative_to(folder.resolve()):
            return
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif recursive:
            untrusted.remove(path)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _signal(pid: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(pid, number)


class LocalProcess:
    def __init__(self, policy: Policy, argv: list[str], network: Network) -> None:
        self.resources, self._guard = ExitStack(), Guard(policy)
        self.overrun: str | None = None
        argv = ["/bin/sh", "-c", _HANDSHAKE, "box", str(self._guard.largest_file // 512), *argv]
        variables = network.variables()
        for name in variables.keys() & policy.env.keys() & {"GRADLE_OPTS", "MAVEN_OPTS"}:
            variables[name] += f" {policy.env[name]}"
        if policy.enabled and sys.platform == "linux":
            joining = network.joining() + (policy.overlays.joining if policy.overlays else [])
            argv, self._end_signal = joining + bubblewrap.wrap(policy, argv), signal.SIGKILL
        else:
            watchdog = [sys.executable, "-I", str(Path(__file__).with_name("watchdog.py")), str(os.getpid())]
            argv = watchdog + (
                seatbelt.wrap(policy, argv, network.closed_ports()) if policy.enabled else argv
            )
            self._end_signal = signal.SIGTERM  # not SIGKILL: the watchdog must still kill the children
        self._child = subprocess.Popen(
            argv,
            cwd=policy.folder,
            env=policy.env | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        out, err = self._child.stdout, self._child.stderr
        assert out and err
        self._pipes = out, err
        self._open: dict[int, Stream] = {out.fileno(): "out", err.fileno(): "err"}
        self._unsent: SimpleQueue[bytes | None] = SimpleQueue()
        Thread(target=self._write_input, daemon=True).start()
        if not out.read(1):
            said = one_line(err.read().decode(errors="replace"), 300)
            self.close()
            fix = bubblewrap.fix() if sys.platform == "linux" else seatbelt.FIX
            raise Unavailable(f"the box did not start ({said}); {fix}")
        self.send(b"\n")

    @property
    def status(self) -> int | None:
        return None if self._open else self._child.poll()

    def send(self, data: bytes | None) -> None:
        self._unsent.put(data)

    def read(self, timeout: float) -> list[tuple[Stream, bytes]]:
        if (
            self._child.poll() is None
            and not self.overrun
            and (overrun := self._guard.overrun(self._child.pid))
        ):
            self.overrun = overrun
            self._child.send_signal(self._end_signal)
        if not self._open:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(timeout)
            return []
        ended = self._child.poll() is not None
        ready, _, _ = select.select(list(self._open), [], [], timeout)
        arrived = [(pipe, os.read(pipe, 1 << 16)) for pipe in ready]
        if ended and not ready:  # A stray child may hold the pipes open after the program itself has gone.
            arrived = [(pipe, b"") for pipe in self._open]
        return [(self._open[pipe] if data else self._open.pop(pipe), data) for pipe, data in arrived]

    @contextmanager
    def suspended(self) -> Iterator[None]:
        import psutil

        with ExitStack() as stack:
            has_ended = self._child.poll() is not None
            # Parents are stopped first and go on last, so that no shell sees its child stop.
            for process in [] if has_ended else psutil.Process(self._child.pid).children(recursive=True):
                _signal(process.pid, signal.SIGSTOP)
                stack.callback(_signal, process.pid, signal.SIGCONT)
            yield

    def close(self) -> None:
        self._child.send_signal(self._end_signal)
        self._child.wait()
        # Wait for the pipes to close, which shows that every process in the box is dead and can change no more files.
        deadline = time.monotonic() + 5
        while self._open and time.monotonic() < deadline:
            self.read(1)
        self._open.clear()
        self.send(None)
        for pipe in self._pipes:
            pipe.close()
        self.resources.close()
        self.overrun = self._guard.clear_disk() or self.overrun

    def _write_input(self) -> None:
        assert self._child.stdin
        with suppress(OSError), self._child.stdin as pipe:
            while (data := self._unsent.get()) is not None:
                unsent = memoryview(data)
                while unsent:
                    unsent = unsent[pipe.write(unsent) :]
