"""Reads Markdown checklists, as people type them."""

import re
from dataclasses import dataclass
from textwrap import dedent

_BULLET = r"(?:[-*+•◦▪–—]|\d+[.)])"
_BOXED = re.compile(
    rf"(\s*)(?:>\s*)?(?:{_BULLET}\s*)?(?:\[\s*(?:([xX✓✔-])|[^\]\s])?\s*\](?![(:])|☐|([☑☒✅]))\s*(.*)"
)
_PLAIN = re.compile(rf"(\s*){_BULLET}\s+()()(.*)")
# This matches HTML comments and a terminal's colour codes, which a reader does not see.
_UNSEEN = re.compile(r"^ *<!--.*?-->|\x1b\[[\d;]*m", re.DOTALL | re.MULTILINE)
# A piece is one line, or a whole block of fenced code, so that no line of code is taken for an item.
_PIECE = re.compile(r"^ *(```|~~~)(?s:.*?)^ *\1.*|^.+", re.MULTILINE)


@dataclass
class Item:
    text: str
    done: bool


def items(markdown: str) -> list[Item]:
    """Returns the items, each with the lines indented under it. If there is no checkbox, each bullet is an item."""
    # No Markdown parser is used, since it would mistake a deeply indented item for a code block.
    text = _UNSEEN.sub("", "\n".join(markdown.splitlines()).expandtabs(4))
    pieces = [match[0] for match in _PIECE.finditer(text) if match[0].strip()]
    form = _BOXED if any(map(_BOXED.fullmatch, pieces)) else _PLAIN
    found: list[Item] = []
    depth: int | None = None
    for piece in pieces:
        if (match := form.fullmatch(piece)) and re.search(r"\w", match[4]):
            found.append(Item(match[4].strip(), bool(match[2] or match[3])))
            depth = len(match[1])
        elif not match and depth is not None and len(piece) - len(piece.lstrip()) > depth:
            found[-1].text += f"\n{dedent(piece).strip()}"
        else:
            depth = None
    return found
