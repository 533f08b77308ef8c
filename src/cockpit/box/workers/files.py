"""Moves files of any size to and from a worker, a piece at a time."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from mmap import ACCESS_READ, mmap
from typing import BinaryIO

from cockpit.box.workers.attendant import Handle
from cockpit.box.workers.seat import Seat
from cockpit.model.limits import MB

PIECE = 4 * MB


@contextmanager
def sent(seat: Seat, file: BinaryIO) -> Iterator[Handle]:
    """Yields a temporary copy of the file on the worker, open at its start."""
    file.flush()
    if os.fstat(file.fileno()).st_size:
        with mmap(file.fileno(), 0, access=ACCESS_READ) as whole:  # A key could lie across two pieces.
            seat.require_no_key(whole)
    file.seek(0)
    with seat.holding(tempfile.TemporaryFile) as copy:
        while piece := file.read(PIECE):
            seat.call(_append, copy, piece)
        yield copy


@contextmanager
def fetched(seat: Seat, file: Handle) -> Iterator[BufferedReader | None]:
    """Yields a temporary copy of a file that is open on the worker, or None if the handle stands for None."""
    piece = seat.call(_next_piece, file)
    if piece is None:
        yield None
        return
    with tempfile.TemporaryFile(buffering=0) as copy:
        while piece:
            copy.write(piece)
            piece = seat.call(_next_piece, file) if len(piece) == PIECE else b""
        copy.seek(0)
        yield BufferedReader(copy)


def _append(file: BinaryIO, piece: bytes) -> None:
    file.seek(0, os.SEEK_END)
    file.write(piece)
    file.seek(0)


def _next_piece(file: BinaryIO | None) -> bytes | None:
    return file.read(PIECE) if file else None
