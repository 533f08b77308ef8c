"""Hands styled lines to Textual, which colours them by the theme and lets the mouse select them."""

from collections.abc import Callable, Iterable
from functools import cache

from textual.content import Content, Span
from textual.css.styles import RulesMap
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual

from cockpit.ui.drawing.lines import Line, clean
from cockpit.ui.theming import GROUNDS, INKS

# Of the grounds that a span names, the one that comes last here is painted.
_GROUNDS = {**GROUNDS, "added-word": "success 30%", "removed-word": "error 30%"}


@cache
def _style(roles: str) -> str:
    words = roles.split()
    inks = [f"${INKS[word]}" for word in words if word in INKS]
    grounds = [f"on ${variable}" for role, variable in _GROUNDS.items() if role in words]
    return " ".join([*(word for word in words if word in ("bold", "reverse")), *inks[-1:], *grounds[-1:]])


def content(lines: Iterable[Line]) -> Content:
    pieces, spans, at = [], [], 0
    for line in lines:
        for text, roles in line:
            pieces.append(text := clean(text))
            if text and (style := _style(roles)):
                spans.append(Span(at, at + len(text), style))
            at += len(text)
        pieces.append("\n")
        at += 1
    return Content("".join(pieces[:-1]), spans)


class Drawing(Visual):
    """Lines that are worked out only when Textual needs them, for the width that it has by then."""

    def __init__(self, draw: Callable[[int], list[Line]], height: int | None = None) -> None:
        self._draw, self._height = draw, height

    def render_strips(
        self, width: int, height: int | None, style: Style, options: RenderOptions
    ) -> list[Strip]:
        return content(self._draw(width)[:height]).render_strips(width, height, style, options)

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return self._height or len(self._draw(width))
