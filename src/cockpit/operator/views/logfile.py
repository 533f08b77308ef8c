"""Reads a log by byte offset. It builds no index, so opening a large log takes no extra time or memory."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

import msgspec

from cockpit.model import limits

CHUNK = 256 * 1024
LONGEST = 256 * 1024  # the most bytes that are read of one line


class LogFile:
    """Identifies each line by the offset of its first byte, and ignores a last line that has no newline yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.end = 0  # the offset just past the last whole line
        self._size = 0
        # Finding where a very long line starts or ends is slow, so the results are cached.
        self.after = lru_cache(1024)(self._after)
        self.start_of = lru_cache(1024)(self._start_of)

    def grow(self) -> int:
        """Checks the file's size again. Returns by how many bytes `end` has moved."""
        try:
            size = self.path.stat().st_size
        except OSError:
            size = 0
        before = self.end
        if size < self._size:
            self.end = self._size = 0
            self.after.cache_clear()
            self.start_of.cache_clear()
        if size > self._size:
            self.end = self._newline_before(size, self._size) or self.end
        self._size = size
        return self.end - before

    def line(self, start: int) -> tuple[bytes, int]:
        """Returns the line at offset `start`, cut to `LONGEST` bytes, and how many bytes were cut off."""
        length = self.after(start) - start - 1
        return self._read(start, min(length, LONGEST)), max(0, length - LONGEST)

    def matches(self, text: str, start: int, *, backward: bool, wanted: Callable[[], bool]) -> Iterator[int]:
        """Yields the offsets of lines that may hold `text`, plain or JSON-escaped, from `start` forward or backward."""
        escaped = msgspec.json.encode(text).decode()[1:-1]
        needles = {form.encode(errors="replace").lower() for form in (text, escaped)}
        overlap, end, last = max(map(len, needles)) - 1, self.end, None
        lows = range(start - CHUNK, -CHUNK, -CHUNK) if backward else range(start, end, CHUNK)
        for low in lows:
            if not wanted():
                return
            low, high = max(low, 0), min(low + CHUNK + overlap, start if backward else end)
            data = self._read(low, high - low).lower()
            if not any(needle in data for needle in needles):
                continue
            found, at = [], low
            for piece in data.split(b"\n"):
                if any(needle in piece for needle in needles):
                    found.append(self.start_of(low) if at == low else at)
                at += len(piece) + 1
            for line in reversed(found) if backward else found:
                if line != last:
                    last = line
                    yield line

    def _after(self, start: int) -> int:
        at, step = start, 4096
        while at - start < limits.EVENT_LINE and (data := self._read(at, step)):
            if (found := data.find(b"\n")) >= 0:
                return at + found + 1
            at, step = at + len(data), CHUNK
        return max(at, start + 1)

    def _start_of(self, offset: int) -> int:
        floor = max(0, offset - limits.EVENT_LINE)
        return self._newline_before(offset, floor) or floor

    def _newline_before(self, offset: int, floor: int) -> int | None:
        """Returns the offset just past the last newline between `floor` and `offset`."""
        step, floor = 4096, max(floor, offset - limits.EVENT_LINE)
        while offset > floor:
            low = max(floor, offset - step)
            if (found := self._read(low, offset - low).rfind(b"\n")) >= 0:
                return low + found + 1
            offset, step = low, CHUNK
        return None

    def _read(self, offset: int, length: int) -> bytes:
        try:
            with self.path.open("rb", buffering=0) as file:
                return os.pread(file.fileno(), length, offset)
        except OSError:
            return b""
