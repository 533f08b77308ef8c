"""An upper bound on a request's input tokens, known before the request is sent.

No token is shorter than a byte. That bound is three or four times too high, so it is applied only to the text that
is new: the provider has already counted what an earlier request of the conversation held.
"""

import base64
import io
import logging
import math
from collections import Counter, deque
from functools import lru_cache
from typing import Any, NamedTuple

from cockpit.agents.gateway.protocols import Forbidden, Json, is_fetched

UNSEEN = 2000  # the most tokens that a provider adds itself, to explain the tools
IMAGE = 12_000  # the most tokens of one image or one page of a PDF, whatever its size in bytes
REMEMBERED = 4  # how many earlier requests are compared, since an agent may hold several conversations


class Text(NamedTuple):
    """The names and values in a request. Their order is ignored, since agents move their cache markers."""

    pieces: Counter[str]
    pictures: Counter[int]  # for the hash of each image or PDF, how many images or pages it makes
    continues: bool  # the provider puts an earlier request and its reply in front of this one

    @classmethod
    def of(cls, body: Json) -> "Text":
        pieces: list[str] = []
        pictures: Counter[int] = Counter()
        waiting: list[Any] = [body]
        while waiting:
            value = waiting.pop()
            if isinstance(value, list):
                waiting += value
            elif not isinstance(value, dict):
                pieces.append(str(value))
            elif len(value) <= 5 and (file := _inline_file(value)) and (pages := _pages(*file)):
                pictures[hash(file)] += pages
            elif is_fetched(value):
                raise Forbidden(
                    "cockpit's gateway passes on no request that names a file for the provider to fetch"
                )
            else:
                pieces += value
                waiting += value.values()
        return cls(Counter(pieces), pictures, bool(body.get("previous_response_id")))

    def size(self, beyond: "Text | None" = None) -> int:
        """Returns the most tokens that this text can take, going by its bytes.

        With `beyond`, counts only what that earlier text does not have.
        """
        earlier = beyond.pieces if beyond else Counter()
        changed = self.pieces.items() - earlier.items() if beyond else self.pieces.items()
        pictures = self.pictures - beyond.pictures if beyond else self.pictures
        size = sum(max(0, times - earlier.get(piece, 0)) * (1 + _bytes(piece)) for piece, times in changed)
        return size + pictures.total() * IMAGE + (0 if beyond else UNSEEN)


class _Counted(NamedTuple):
    text: Text
    model: str
    tokens: int
    # Scales the bound from bytes. It is 1, or more if the provider counted more tokens than that bound.
    per_byte: float


class InputBound:
    def __init__(self) -> None:
        self._earlier: deque[_Counted] = deque(maxlen=REMEMBERED)
        self._longest = 0

    def of(self, text: Text, model: str) -> int:
        earlier = [one for one in self._earlier if one.model == model and not one.text.continues]
        per_byte = max((one.per_byte for one in earlier), default=1)
        whole = text.size() * per_byte
        if text.continues:
            return math.ceil(whole) + self._longest
        return math.ceil(min([whole, *(one.tokens + text.size(one.text) * per_byte for one in earlier)]))

    def learn(self, text: Text, model: str, input_tokens: int, output_tokens: int) -> None:
        self._earlier.append(_Counted(text, model, input_tokens, max(1, input_tokens / text.size())))
        self._longest = max(self._longest, input_tokens + output_tokens)


def _inline_file(part: Json) -> tuple[str, str] | None:
    """Returns the media type and the base64 data of a file that a part of a message holds."""
    kind, data = part.get("media_type") or part.get("mimeType") or part.get("mime_type"), part.get("data")
    if isinstance(kind, str) and isinstance(data, str):
        return kind, data
    url = part.get("image_url") or part.get("url") or part.get("file_data")
    if isinstance(url, str) and url.startswith("data:"):
        kind, _, data = url.removeprefix("data:").partition(";base64,")
        return kind, data
    return None


def _pages(kind: str, data: str) -> int:
    """Returns how many pictures a provider makes of the file, or 0 if the file has to be counted by its bytes."""
    return 1 if kind.startswith("image/") else _pages_of_pdf(data) if kind == "application/pdf" else 0


@lru_cache(maxsize=16)  # Each later request of the conversation holds the same file.
def _pages_of_pdf(data: str) -> int:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        return len(PdfReader(io.BytesIO(base64.b64decode(data))).pages)
    except Exception:  # pypdf raises errors of many kinds for a damaged file.
        return 0


def _bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
