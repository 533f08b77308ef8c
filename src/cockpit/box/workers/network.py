"""A worktree's network on a worker, as its fire sees it. The proxy runs there; connections to the gateway come home."""

import select
import socket
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from cockpit.box.network.network import Network
from cockpit.box.workers.attendant import Handle
from cockpit.box.workers.seat import Seat
from cockpit.model.errors import Refused
from cockpit.model.hosts import Host, Refusal
from cockpit.rules.reach import Reach

MOST_CONNECTIONS = 16  # Each keeps up to two of the attendant's threads, and the lease needs one too.
PIECE = 64 * 1024  # Ray sends this much within its message, and not through its object store.


class RemoteNetwork(Network):
    def __init__(self, seat: Seat, far: Handle, reach: Reach | None) -> None:
        super().__init__(reach)
        self._seat, self.far = seat, far
        self._ports: dict[socket.socket, int] = {}

    def listen(self, address: str = "127.0.0.1", port: int = 0) -> socket.socket:
        """Returns a socket at home that gets the connections which are made to a port of the worker's network."""
        far = self._resources.enter_context(self._seat.holding(Network.listen, self.far, address, port))
        # Other users of this machine could connect to a TCP port, and spend through a route that has no key.
        folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="cockpit-"))
        near = socket.create_server(f"{folder}/gateway", family=socket.AF_UNIX)
        self._ports[near] = self._seat.call(Network.port_of, self.far, far)
        threading.Thread(target=self._bring_home, args=(far, near), daemon=True).start()
        return near

    def port_of(self, listener: socket.socket) -> int:
        return self._ports[listener]

    def free_ports(self, number: int) -> list[int]:
        return self._seat.call(Network.free_ports, self.far, number) if number else []

    def accepts(self, port: int) -> bool:
        return self._seat.call(Network.accepts, self.far, port)

    def failed_connections(self) -> int:
        is_learning = self.reach and self.reach.all_public  # Only then is the number used.
        return self._seat.call(Network.failed_connections, self.far) if is_learning else 0

    @contextmanager
    def widened(self, hosts: Iterable[Host], settings: Mapping[str, str]) -> Iterator[None]:
        """An agent that runs on a worker needs no host of its own, and its settings hold its keys."""
        yield

    def add_refusals(self, refusals: list[Refusal]) -> None:
        for refusal in refusals:
            self._refuse(refusal)

    def _bring_home(self, far_listener: Handle, near_listener: socket.socket) -> None:
        room = threading.Semaphore(MOST_CONNECTIONS)
        with suppress(Refused, OSError, KeyError, ValueError):  # The worker is lost, or a listener is closed.
            address = near_listener.getsockname()
            while near_listener.fileno() >= 0:
                if not self._seat.call(_has_caller, far_listener):
                    continue
                room.acquire()
                connection = ExitStack()
                connection.callback(room.release)
                far = connection.enter_context(self._seat.holding(_accepted, far_listener))
                threading.Thread(target=self._carry, args=(far, address, connection), daemon=True).start()

    def _carry(self, far: Handle, address: str, connection: ExitStack) -> None:
        with suppress(Refused, OSError), connection, socket.socket(socket.AF_UNIX) as near:
            near.connect(address)
            replies = threading.Thread(target=self._carry_replies, args=(near, far), daemon=True)
            replies.start()
            try:
                while data := self._seat.call(socket.socket.recv, far, PIECE):
                    near.sendall(data)
            finally:
                near.shutdown(socket.SHUT_WR)
                replies.join()

    def _carry_replies(self, near: socket.socket, far: Handle) -> None:
        with suppress(Refused, OSError):
            try:
                while data := near.recv(PIECE):
                    self._seat.call(socket.socket.sendall, far, data)
            finally:
                near.shutdown(socket.SHUT_RD)
                self._seat.call(socket.socket.shutdown, far, socket.SHUT_RDWR)


def _has_caller(listener: socket.socket) -> bool:
    return bool(select.select([listener], [], [], 1)[0])


def _accepted(listener: socket.socket) -> socket.socket:
    return listener.accept()[0]
