"""Telling a new proposal from one that has been made before."""

import re
from collections.abc import Iterable

_FILLER = {"a", "an", "the", "is", "are", "of", "to", "in", "on", "for", "and", "it", "its", "when", "with"}
ALIKE = 0.8


def is_repeat(title: str, known: Iterable[str]) -> bool:
    words = _words(title)
    return any(len(words & other) >= ALIKE * len(words | other) for other in map(_words, known))


def _words(title: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\w+", title.casefold()) if word not in _FILLER}
