"""The interface through which slow work, such as a check, reports its progress to the fire that runs it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cockpit.ledger import locks
from cockpit.model.hosts import Refusal


class Trail:
    """This base class records nothing. The subclass `RunningFire` writes to the fire's log and record."""

    is_doing = ""  # the latest text given to `doing`, if the subclass keeps it

    def note(self, topic: str, text: str) -> None:
        """Adds a line to the fire's audit trail."""

    def refused(self, refusal: Refusal, *, did_harm: bool) -> None:
        """Reports a host that a box was refused. `did_harm` is false if the command passed all the same."""
        self.note("network", str(refusal))

    def doing(self, text: str) -> None:
        """Sets the text that tells the operator what the fire is doing now."""

    def placed(self, worker: str | None) -> None:
        """Records the machine on which the work goes on. None is this one."""

    def count_setup(self) -> None:
        """Records that the project's `setup` runs once more."""

    @contextmanager
    def waiting_for(self, lock: Path, what: str, *, shared: bool = False) -> Iterator[None]:
        """Holds the lock. While another has it, the operator is told `what` is awaited, and can stop the fire."""
        before = self.is_doing

        def pulse() -> None:
            if self.is_doing == before:
                self.doing(f"waiting for {what}")
            self.pulse()

        with locks.waiting(lock, pulse, shared=shared):
            if self.is_doing != before:
                self.doing(before)
            yield

    def first_time(self, what: str) -> bool:
        """Returns False if this fire has already called this method with the same `what`."""
        return True

    def pulse(self) -> None:
        """Raises if the fire must stop. Code that waits calls this several times a second."""


class Telling(Trail):
    """Passes on what is being done, to a person who waits for it."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell = tell

    def doing(self, text: str) -> None:
        self._tell(text)


SILENT = Trail()
