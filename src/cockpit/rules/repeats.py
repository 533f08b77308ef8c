"""Telling a new proposal from one that has been made before."""

import re
from collections.abc import Iterable

_FILLER = {"a", "an", "the", "is", "are", "of", "to", "in", "on", "for", "and", "it", "its", "when", "with"}
_DECISIVE = re.compile(r"not?|never|without|t|\d+")  # splitting "don't" into words leaves a `t`
ALIKE = 0.8


def is_repeat(title: str, known: Iterable[str]) -> bool:
    """Whether `title` equals a `known` title, except that one of the two may have a few unimportant extra words."""
    words = _words(title)
    for other in map(_words, known):
        fewer, more = sorted((words, other), key=len)
        differs_in_meaning = any(map(_DECISIVE.fullmatch, more - fewer))
        if fewer <= more and len(fewer) >= ALIKE * len(more) and not differs_in_meaning:
            return True
    return False


def _words(title: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\w+", title.casefold()) if word not in _FILLER}
