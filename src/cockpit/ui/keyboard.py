"""Replaces Textual's input reader, which crashes on invalid UTF-8 and treats a pasted escape as key presses."""

import codecs
import os
import select
import signal
import time
from contextlib import suppress

from textual._xterm_parser import XTermParser  # Textual has no public hook between bytes and parser.
from textual.drivers.linux_driver import LinuxDriver

START, END = "\x1b[200~", "\x1b[201~"  # The terminal sends these markers around a paste.


class Decoder:
    """Decodes the terminal's bytes, and turns each escape inside a paste into a harmless symbol."""

    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._pasting = False
        self._begun = ""  # the first characters of a `START` or `END` marker that is not complete yet

    def decode(self, data: bytes) -> str:
        return "".join(map(self._take, self._utf8.decode(data)))

    def _take(self, letter: str) -> str:
        marker, seen = END if self._pasting else START, self._begun + letter
        if marker.startswith(seen):
            self._begun = seen
        else:
            self._begun = letter if letter == "\x1b" else ""
        if seen == marker:
            self._pasting, self._begun = not self._pasting, ""
            return letter if self._pasting else END
        if not self._pasting:
            return letter  # Do not wait for the rest of a marker, because a lone escape is a key press.
        return seen.removesuffix(self._begun).replace("\x1b", "␛")


class Driver(LinuxDriver):
    def run_input_thread(self) -> None:
        parser, decoder, last_input = XTermParser(), Decoder(), 0.0
        while not self.exit_event.is_set():
            text = ""
            # `parser.tick` tells the Escape key from an escape sequence by a timeout, so call it often after input.
            timeout = 0.1 if time.monotonic() - last_input < 2 else 1.0
            if select.select([self.fileno], [], [], timeout)[0]:
                data, last_input = b"", time.monotonic()
                with suppress(OSError):
                    data = os.read(self.fileno, 4096)
                if not data:  # The terminal is gone. Send SIGHUP ourselves, as none arrives under `su`.
                    os.kill(os.getpid(), signal.SIGHUP)
                    return
                text = decoder.decode(data)
            # Never feed the parser an empty text, which it takes for the end of all input.
            for message in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(message)
