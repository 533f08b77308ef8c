"""Connects the operator's terminal, or their pipes, to a program in a box."""

import os
import re
import select
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from cockpit.box.policy import Policy
from cockpit.box.protocol import Box, Process
from cockpit.model.errors import Refused

_VARIABLES = ("TERM", "COLORTERM", "NO_COLOR", "EDITOR", "VISUAL", "PAGER")
# The sequence with which a program reads or writes the terminal's clipboard, and its start at the end of a chunk.
_CLIPBOARD = re.compile(rb"(\x1b\]|\xc2\x9d)0*52;")
_UNFINISHED = re.compile(rb"(\x1b|\xc2|(\x1b\]|\xc2\x9d)\d*)\Z")
# A program that is killed may leave these on: a hidden cursor, reports of the mouse, and a newer protocol for keys.
_RESET = b"\x1b[0m\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u"


def is_there() -> bool:
    return os.isatty(0) and os.isatty(1)


def run(box: Box, policy: Policy, argv: list[str], goes_on: Callable[[], bool]) -> int | None:
    """Returns the program's exit status, or None if it was ended because `goes_on` said so or the terminal was lost."""
    has_terminal = is_there()
    if has_terminal:
        env = {name: value for name, value in policy.env.items() if name not in _VARIABLES}
        policy = replace(
            policy, env=env | {name: os.environ[name] for name in _VARIABLES if name in os.environ}
        )
        script = Path(__file__).with_name("inner_terminal.py").read_text("utf-8")
        argv = [sys.executable, "-I", "-S", "-c", script, *argv]

    with closing(box.start(policy, argv)) as process, _raw() if has_terminal else nullcontext():
        with _input_passed_on(process, has_terminal) as lost:
            outputs = {"out": _Output(1), "err": _Output(2)}
            while process.status is None and goes_on() and not lost.is_set():
                for stream, data in process.read(0.2):
                    outputs[stream].write(data, lost)
        status = process.status
    if process.overrun:
        raise Refused(f"cockpit stopped it: {process.overrun}")
    return status


class _Output:
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._held = descriptor, b""

    def write(self, data: bytes, lost: threading.Event) -> None:
        if os.isatty(self._descriptor):
            whole = self._held + data
            cut = found.start() if data and (found := _UNFINISHED.search(whole)) else len(whole)
            data, self._held = _CLIPBOARD.sub(rb"\g<1>9999;", whole[:cut]), whole[cut:]
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError:
            lost.set()


@contextmanager
def _raw() -> Iterator[None]:
    usual = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSADRAIN)
    try:
        yield
    finally:
        with suppress(OSError, termios.error):
            os.write(1, _RESET)
            # This also discards unread input, such as the terminal's reply to a query from inside the box.
            termios.tcsetattr(0, termios.TCSAFLUSH, usual)


@contextmanager
def _input_passed_on(process: Process, has_terminal: bool) -> Iterator[threading.Event]:
    """Yields an event that is set once the terminal is gone."""
    over, lost = threading.Event(), threading.Event()

    def pass_on() -> None:
        told = None
        with suppress(OSError, termios.error):
            while not over.is_set():
                if has_terminal and (size := termios.tcgetwinsize(1)) != told:
                    process.send(b"size %d %d\n" % (told := size))
                if select.select([0], [], [], 0.1)[0]:
                    if not (data := os.read(0, 4096)):
                        break
                    process.send(f"keys {data.hex()}\n".encode() if has_terminal else data)
        process.send(None)
        if has_terminal:
            lost.set()

    reader = threading.Thread(target=pass_on, daemon=True)
    reader.start()
    try:
        yield lost
    finally:
        over.set()
        reader.join()
