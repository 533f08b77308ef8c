"""The box on a worker. Each call is carried out there by a `LocalBox`, and its paths are the worker's."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import ParamSpec, TypeVar

from cockpit.box.local import LocalBox, LocalProcess
from cockpit.box.network.network import Network
from cockpit.box.policy import Policy
from cockpit.box.protocol import Box, Process, Stream
from cockpit.box.workers import files
from cockpit.box.workers.attendant import Handle
from cockpit.box.workers.network import RemoteNetwork
from cockpit.box.workers.seat import Seat
from cockpit.model.errors import WorkerLost
from cockpit.model.hosts import Refusal

P = ParamSpec("P")
T = TypeVar("T")


class RayBox(Box):
    network: RemoteNetwork

    def __init__(self, seat: Seat, far: Handle, network: RemoteNetwork) -> None:
        self._seat, self._far = seat, far
        self.network, self.worker = network, seat.worker.name

    def start(self, policy: Policy, argv: list[str]) -> Process:
        stack = ExitStack()
        far = stack.enter_context(self._seat.holding(_started, self._far, policy, argv))
        return _RemoteProcess(self._seat, far, self.network, stack)

    def put(self, path: Path, data: bytes, *, mode: int = 0o644, append: bool = False) -> None:
        self._seat.call(partial(LocalBox.put, mode=mode, append=append), self._far, path, data)

    @contextmanager
    def open(self, folder: Path, name: str) -> Iterator[BufferedReader | None]:
        with (
            self._seat.holding(LocalBox.open, self._far, folder, name) as far,
            files.fetched(self._seat, far) as file,
        ):
            yield file

    def find(self, folder: Path, pattern: str) -> list[str]:
        return self._seat.call(LocalBox.find, self._far, folder, pattern)

    def remove(self, folder: Path, name: str, *, recursive: bool = False) -> None:
        self._seat.call(partial(LocalBox.remove, recursive=recursive), self._far, folder, name)

    def there(self, function: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        return self._seat.call(partial(function, *arguments, **options))

    def get(self, folder: Path, name: str, limit: int) -> bytes | None:
        return self._seat.call(LocalBox.get, self._far, folder, name, limit)

    def file_hash(self, folder: Path, name: str) -> str | None:
        return self._seat.call(LocalBox.file_hash, self._far, folder, name)


class _RemoteProcess:
    def __init__(self, seat: Seat, far: Handle, network: RemoteNetwork, held: ExitStack) -> None:
        self._seat, self._far, self._network, self._held = seat, far, network, held
        self.status: int | None = None
        self.overrun: str | None = None

    def send(self, data: bytes | None) -> None:
        if data != b"":
            self._seat.call(LocalProcess.send, self._far, data)

    def read(self, timeout: float) -> list[tuple[Stream, bytes]]:
        output, self.status, refusals = self._seat.call(_read, self._far, self._network.far, timeout)
        self._network.add_refusals(refusals)
        return output

    @contextmanager
    def suspended(self) -> Iterator[None]:
        with self._seat.holding(LocalProcess.suspended, self._far):
            yield

    def close(self) -> None:
        with suppress(WorkerLost), self._held:
            self.overrun = self._seat.call(_close, self._far)


@contextmanager
def _started(box: LocalBox, policy: Policy, argv: list[str]) -> Iterator[Process]:
    yield box.start(policy, argv)  # `_close` ends it, or else the attendant's death does.


def _read(
    process: Process, network: Network, timeout: float
) -> tuple[list[tuple[Stream, bytes]], int | None, list[Refusal]]:
    """Returns all that changes while a program runs in one answer, which spares two round trips."""
    return process.read(timeout), process.status, network.take_refusals()


def _close(process: Process) -> str | None:
    process.close()
    return process.overrun
