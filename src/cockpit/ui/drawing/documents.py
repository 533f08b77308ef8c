"""Turns sections of text, such as a receipt or a config, into coloured paragraphs."""

import re
from collections.abc import Iterable, Iterator

from cockpit.model.text import safe
from cockpit.operator.views.section import Section
from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line, Paragraph

LONGEST = 2000  # the most characters in a paragraph; a longer one is split, so that none is slow to wrap
_MARKS = {"✓": "good", "✗": "bad", "?": "warn", "!": "warn"}
_OUTCOMES = (
    (r"convergent:|evaluator: ACCEPT|  metric .*\(better", "good"),
    (r"regressive:|evaluator: REJECT|  metric .*\(worse", "bad"),
    (r"drifting-neutral:|unknown:|  metric .*\(unknown", "warn"),
    (r"commit ", "muted"),
)


def of(sections: Iterable[Section]) -> list[Paragraph]:
    paragraphs = [
        one for section in sections for one in (lines.heading(section.title), *body(section), lines.BLANK)
    ]
    return paragraphs[:-1]


def brief(sections: Iterable[Section]) -> list[Paragraph]:
    """Begins each section on its title's row, which leaves more room for the diff beneath."""
    paragraphs = []
    for section in sections:
        first, *rest = body(section) or [lines.BLANK]
        title = [(f"{section.title}: ", "accent bold")]
        paragraphs.append(Paragraph([*title, *first.line], 2, heading=True))
        paragraphs += [Paragraph([("  ", ""), *one.line], 4) for one in rest]
    return paragraphs


def body(section: Section) -> list[Paragraph]:
    rows = safe(section.text).rstrip().split("\n") if section.text else []
    indent = 0 if section.form == "text" else 2
    return [Paragraph(coloured(piece, section.form), indent) for row in rows for piece in _pieces(row)]


def _pieces(row: str) -> Iterator[str]:
    return (row[at : at + LONGEST] for at in range(0, len(row) or 1, LONGEST))


def coloured(row: str, form: str) -> Line:
    if form == "toml":
        if key := re.match(r"[\w-]+ = ", row):
            return [(key[0], "muted"), (row[key.end() :], "")]
        return [(row, "info" if row.startswith("[") else "")]
    if form in ("receipt", "marked"):
        if role := _MARKS.get(row[:1]):
            return [(row[0], f"{role} bold"), (row[1:], "" if role == "good" else role)]
        return [(row, next((role for start, role in _OUTCOMES if re.match(start, row[:300])), ""))]
    return [(row, "")]
