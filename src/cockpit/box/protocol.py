"""The interface through which the rest of cockpit uses a box. Its paths are the real ones, not the short ones."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from hashlib import file_digest
from io import BufferedReader
from pathlib import Path
from typing import Literal, ParamSpec, Protocol, TypeVar

from cockpit.box import untrusted
from cockpit.box.network.network import Network
from cockpit.box.output import BoundedOutput, Ran
from cockpit.box.policy import Policy

Stream = Literal["out", "err"]
P = ParamSpec("P")
T = TypeVar("T")


class Process(Protocol):
    # Why the program was killed for using too much memory or disk, or None. The text is final only after `close`.
    overrun: str | None

    @property
    def status(self) -> int | None:
        """The exit status, once the program has ended and all its output has been read."""

    def send(self, data: bytes | None) -> None:
        """Writes to the program's input without blocking. None closes that input."""

    def read(self, timeout: float) -> list[tuple[Stream, bytes]]:
        """Returns the output that arrives within `timeout`. An empty chunk marks the end of its stream."""

    def suspended(self) -> AbstractContextManager[None]:
        """Keeps the program, and every process that it started, from running."""

    def close(self) -> None:
        """Ends the program and every process that it started, and waits until they are gone."""


class Box(Protocol):
    """The sandbox of one worktree. An implementation supplies the first five methods and inherits the rest."""

    network: Network
    worker: str | None = None  # the machine that it is on; None is this one

    def start(self, policy: Policy, argv: list[str]) -> Process:
        """Starts a program, or raises `Unavailable` if no box can be made. The calling thread must outlive it."""

    def put(self, path: Path, data: bytes, *, mode: int = 0o644, append: bool = False) -> None:
        """Replaces a file atomically, or appends to it. Makes its folders, and raises `OSError` if one is a link."""

    def open(self, folder: Path, name: str) -> AbstractContextManager[BufferedReader | None]:
        """Yields the file, open for reading, or None if `name` does not lead to a regular file inside `folder`."""

    def find(self, folder: Path, pattern: str) -> list[str]:
        """Returns the sorted names that match a glob. A folder's name ends with a slash; a link's does not."""

    def remove(self, folder: Path, name: str, *, recursive: bool = False) -> None:
        """Removes the file `name` inside `folder`, if it exists. With `recursive`, `name` may be a folder."""

    def there(self, function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """Calls a function on the box's machine, outside the box. All of the call must be fit to be pickled."""
        return function(*arguments, **options)

    def get(self, folder: Path, name: str, limit: int) -> bytes | None:
        """Returns the bytes of the file that `open` finds. Raises `BadInput` if there are more than `limit`."""
        with self.open(folder, name) as file:
            return untrusted.read_whole(file, name, limit) if file else None

    def file_hash(self, folder: Path, name: str) -> str | None:
        with self.open(folder, name) as file:
            return file_digest(file, "sha256").hexdigest() if file else None

    def run(
        self,
        policy: Policy,
        argv: list[str],
        timeout: float,
        pulse: Callable[[], None] = lambda: None,
        stdin: bytes = b"",
    ) -> Ran:
        """Runs a program until it ends or times out. `pulse`, called several times a second, may raise to end it."""
        started = time.monotonic()
        both, each = BoundedOutput(), {"out": BoundedOutput(), "err": BoundedOutput()}
        with closing(self.start(policy, argv)) as process:
            process.send(stdin)
            process.send(None)
            while process.status is None and time.monotonic() - started < timeout:
                pulse()
                for stream, data in process.read(min(0.2, timeout)):
                    both.add(data)
                    each[stream].add(data)
            status = process.status
        if process.overrun:
            both.add(f"\ncockpit stopped this command: {process.overrun}\n".encode())
            status = status or 1
        return Ran(status, both.text(), each["out"].text(), each["err"].text(), time.monotonic() - started)
