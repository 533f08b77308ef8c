"""Reads the terminal for Textual, whose own reader dies of a bad byte and takes a pasted escape for keys."""

import codecs
import os
import select
import signal
from contextlib import suppress

from textual._xterm_parser import XTermParser  # no public hook lies between the bytes and the parser
from textual.drivers.linux_driver import LinuxDriver

START, END = "\x1b[200~", "\x1b[201~"  # around a paste


class Decoder:
    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._pasting = False
        self._begun = ""  # what has come of the next marker

    def decode(self, data: bytes) -> str:
        return "".join(map(self._take, self._utf8.decode(data)))

    def _take(self, letter: str) -> str:
        marker, seen = END if self._pasting else START, self._begun + letter
        self._begun = seen if marker.startswith(seen) else letter * (letter == "\x1b")
        if seen == marker:
            self._pasting, self._begun = not self._pasting, ""
            return letter if self._pasting else END
        if not self._pasting:
            return letter  # at once, since a lone escape is a key
        return seen.removesuffix(self._begun).replace("\x1b", "␛")


class Driver(LinuxDriver):
    def run_input_thread(self) -> None:
        parser, decoder = XTermParser(), Decoder()
        while not self.exit_event.is_set():
            text = ""
            if select.select([self.fileno], [], [], 0.1)[0]:
                data = b""
                with suppress(OSError):
                    data = os.read(self.fileno, 4096)
                if not data:  # the terminal is gone, and under `su` no signal says so
                    os.kill(os.getpid(), signal.SIGHUP)
                    return
                text = decoder.decode(data)
            # To the parser, an empty text is the end of all input.
            for message in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(message)
