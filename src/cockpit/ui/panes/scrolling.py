"""Scrolls through long text, and wraps only the paragraphs or log entries that it shows or scrolls past."""

from collections.abc import Iterator
from itertools import islice
from typing import Protocol

from cockpit.ui.drawing.lines import Line

Place = tuple[int, int]  # the number of an item (a paragraph or a log entry), and of a wrapped row in it


class Source(Protocol):
    """Text made of items, each at least one row long. Items are numbered upwards from 0, possibly with gaps."""

    def rows_of(self, item: int) -> list[Line]: ...
    def after(self, item: int) -> int | None: ...
    def before(self, item: int) -> int | None: ...


def forward(source: Source, start: Place) -> Iterator[tuple[Place, Line]]:
    item: int | None = start[0]
    first = start[1]
    while item is not None:
        rows = source.rows_of(item)
        for row in range(min(first, len(rows) - 1), len(rows)):
            yield (item, row), rows[row]
        item, first = source.after(item), 0


def take(source: Source, start: Place, count: int) -> list[tuple[Place, Line]]:
    return list(islice(forward(source, start), count))


def step(source: Source, start: Place, rows: int) -> Place:
    """Returns the place `rows` rows below `start`, or above it if negative. It stops at either end of the text."""
    if rows >= 0:
        return take(source, start, rows + 1)[-1][0]
    item, row = start[0], start[1] + rows
    while row < 0 and (earlier := source.before(item)) is not None:
        item, row = earlier, row + len(source.rows_of(earlier))
    return item, max(row, 0)


def last_row(source: Source, item: int) -> Place:
    return item, len(source.rows_of(item)) - 1
