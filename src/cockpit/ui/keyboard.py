"""Decodes the terminal's input for Textual, which dies of a bad byte and takes a pasted escape for keys."""

import codecs

from textual.drivers import linux_driver

START, END = "\x1b[200~", "\x1b[201~"  # around a paste


class Decoder:
    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._pasting = False
        self._begun = ""  # what has come of the next marker

    def decode(self, data: bytes, final: bool = False) -> str:
        return "".join(map(self._take, self._utf8.decode(data, final)))

    def _take(self, letter: str) -> str:
        marker, seen = END if self._pasting else START, self._begun + letter
        self._begun = seen if marker.startswith(seen) else letter * (letter == "\x1b")
        if seen == marker:
            self._pasting, self._begun = not self._pasting, ""
            return letter if self._pasting else END
        if not self._pasting:
            return letter  # at once, since a lone escape is a key
        return seen.removesuffix(self._begun).replace("\x1b", "␛")


def install() -> None:
    setattr(linux_driver, "getincrementaldecoder", lambda encoding: Decoder)  # noqa: B010
