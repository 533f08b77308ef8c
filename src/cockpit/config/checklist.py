"""Markdown checklists, as people type them.

Read line by line, since a Markdown parser takes an item that is indented too far for a code block.
"""

import re
from dataclasses import dataclass

_BULLET = r"(?:[-*+•◦▪–—]|\d+[.)])"
_BOXED = re.compile(
    rf"(\s*)(?:>\s*)?(?:{_BULLET}\s*)?(?:\[\s*(?:([xX✓✔-])|[^\]\s])?\s*\](?![(:])|☐|([☑☒✅]))\s*(.*)"
)
_PLAIN = re.compile(rf"(\s*){_BULLET}\s+()()(.*)")
# Comments, fenced code, and colour codes from a terminal.
_NOT_ITEMS = re.compile(
    r"^[ \t]*<!--.*?-->|^[ \t]*(```|~~~).*?^[ \t]*\1|\x1b\[[\d;]*m", re.DOTALL | re.MULTILINE
)


@dataclass
class Item:
    text: str
    done: bool


def items(markdown: str) -> list[Item]:
    """What is indented under an item belongs to it. In a list with no boxes, each bullet is an item."""
    lines = _NOT_ITEMS.sub("", "\n".join(markdown.splitlines())).expandtabs(4).split("\n")
    form = _BOXED if any(map(_BOXED.fullmatch, lines)) else _PLAIN
    found: list[Item] = []
    depth: int | None = None
    for line in lines:
        if (match := form.fullmatch(line)) and re.search(r"\w", match[4]):
            found.append(Item(match[4].strip(), bool(match[2] or match[3])))
            depth = len(match[1])
        elif line.strip() and not match and depth is not None and len(line) - len(line.lstrip()) > depth:
            found[-1].text += f"\n{line.strip()}"
        elif line.strip():
            depth = None
    return found
