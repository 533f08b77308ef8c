"""A program's output, kept within bounded memory."""

from typing import NamedTuple

from cockpit.model import limits


class Ran(NamedTuple):
    status: int | None  # None if the program ran out of time
    output: str  # both streams, in the order of their arrival
    stdout: str
    stderr: str
    seconds: float
    was_refused: bool = False  # the program asked for a host that boxes may not reach

    @property
    def apart(self) -> str:
        """Stdout followed by stderr. Unlike `output`, this does not depend on timing, so it is safe to parse."""
        return f"{self.stdout}\n{self.stderr}"

    @property
    def ending(self) -> str:
        if self.status is None:
            return f"timed out after {self.seconds:.0f} s"
        return f"exit status {self.status}"


class BoundedOutput:
    """Keeps the start and the end of any amount of output."""

    def __init__(self) -> None:
        self._kept, self._cut = bytearray(), 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (over := len(self._kept) - limits.OUTPUT) > 0:
            del self._kept[limits.OUTPUT // 2 : limits.OUTPUT // 2 + over]
            self._cut += over

    def text(self) -> str:
        half = limits.OUTPUT // 2
        mark = f"\n[… {self._cut:,} bytes cut …]\n".encode() if self._cut else b""
        return (self._kept[:half] + mark + self._kept[half:]).decode(errors="replace")


class LineBuffer:
    """Buffers a stream's last line until it is complete, and cuts a line that is longer than `limits.EVENT_LINE`."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def add(self, data: bytes) -> bytes | None:
        """Returns the lines that `data` completes, or None. Empty `data` means the stream's end, and ends the line."""
        if not data and self._partial:
            data = b"\n"
        first, newline, rest = data.partition(b"\n")
        if len(self._partial) <= limits.EVENT_LINE:
            self._partial += first
        if not newline:
            return None
        if len(self._partial) > limits.EVENT_LINE:
            self._partial[1 << 16 :] = b" [the rest of this line is cut]"
        whole, newline, rest = rest.rpartition(b"\n")
        lines = b"".join((self._partial, newline, whole))
        self._partial[:] = rest
        return lines
