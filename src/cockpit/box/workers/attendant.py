"""The process on a worker that serves one fire. It is a Ray actor, and its boxes die with it."""

import hashlib
import os
import pickle
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import cockpit
from cockpit.box import bubblewrap
from cockpit.model.errors import Unavailable

LEASE = 20.0  # seconds without a word from the fire, after which the attendant ends


class Handle(NamedTuple):
    """Stands for an object that stays on the worker, or for one of its attributes."""

    number: int
    attribute: str = ""

    def of(self, attribute: str) -> "Handle":
        return Handle(self.number, f"{self.attribute}.{attribute}".lstrip("."))


class Attendant:
    def __init__(self) -> None:
        self._held: dict[int, tuple[object, ExitStack]] = {}
        self._numbers = count()
        self.renew()
        threading.Thread(target=self._end_with_the_lease, daemon=True).start()

    def introduce(self) -> tuple[str, str, str]:
        """Returns the worker's id, its build of cockpit, and why it can make no box. Every release must keep this."""
        import ray

        try:
            bubblewrap.try_out()
            problem = ""
        except Unavailable as error:
            problem = str(error)
        return ray.get_runtime_context().get_node_id(), build(), problem

    def renew(self) -> None:
        self._renewed = time.monotonic()

    def call(self, message: bytes) -> tuple[Any, Exception | None]:
        """Calls a pickled function. An error is returned and not raised, since Ray would wrap it."""
        try:
            return self._unpacked(message)(), None
        except Exception as error:
            return None, error

    def enter(self, message: bytes) -> tuple[Handle | None, Exception | None]:
        """Enters the context that a pickled function returns, and keeps its value until `leave`."""
        try:
            stack, number = ExitStack(), next(self._numbers)
            self._held[number] = stack.enter_context(self._unpacked(message)()), stack
            return Handle(number), None
        except Exception as error:
            return None, error

    def leave(self, handle: Handle) -> tuple[None, Exception | None]:
        try:
            self._held.pop(handle.number)[1].close()
            return None, None
        except Exception as error:
            return None, error

    def _unpacked(self, message: bytes) -> Callable[[], Any]:
        function, arguments = pickle.loads(message)
        return lambda: function(*(self._behind(one) if isinstance(one, Handle) else one for one in arguments))

    def _behind(self, handle: Handle) -> object:
        held = self._held[handle.number][0]
        return attrgetter(handle.attribute)(held) if handle.attribute else held

    def _end_with_the_lease(self) -> None:
        while time.monotonic() - self._renewed < LEASE:
            time.sleep(0.5)
        os._exit(1)


@cache
def build() -> str:
    """Names this very code, since home calls the worker's functions, and two checkouts can share a version."""
    from importlib.metadata import version

    folder = Path(cockpit.__file__).parent
    source = b"".join(file.read_bytes() for file in sorted(folder.rglob("*.py")))
    return f"{version('loop-cockpit')} ({hashlib.sha256(source).hexdigest()[:8]})"
