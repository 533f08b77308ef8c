"""Turns contracts, receipts and diffs into coloured paragraphs. This is slow, so do it on a worker thread."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pygments.lexer import Lexer  # type: ignore[import-untyped]
from pygments.lexers import get_lexer_for_filename  # type: ignore[import-untyped]
from pygments.token import Comment, Keyword, Name, Number, String  # type: ignore[import-untyped]
from pygments.util import ClassNotFound  # type: ignore[import-untyped]

from cockpit.model.text import safe
from cockpit.operator.views.evidence import Section
from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line, Paragraph

LONGEST = 2000  # the most characters in a paragraph; a longer one is split, so that none is slow to wrap
COLOURED = 100_000  # the most characters of one diff that get syntax colours
_TOKENS = (
    (Comment, "muted"),
    (String, "good"),
    (Keyword, "info"),
    (Number, "warn"),
    (Name.Function, "accent"),
    (Name.Class, "accent"),
    (Name.Tag, "accent"),
)
_MARKS = {"✓": "good", "✗": "bad", "?": "warn", "!": "warn"}
_OUTCOMES = (
    (r"convergent:|evaluator: ACCEPT|  metric .*\(better", "good"),
    (r"regressive:|evaluator: REJECT|  metric .*\(worse", "bad"),
    (r"drifting-neutral:|unknown:|  metric .*\(unknown", "warn"),
    (r"commit ", "muted"),
)


def of(sections: Iterable[Section]) -> list[Paragraph]:
    paragraphs: list[Paragraph] = []
    for section in sections:
        rows = safe(section.text).rstrip().split("\n") if section.text else []
        paragraphs += [lines.heading(section.title), *_body(section.form, rows), lines.BLANK]
    return [piece for paragraph in paragraphs[:-1] for piece in _pieces(paragraph)]


def _pieces(paragraph: Paragraph) -> Iterator[Paragraph]:
    if sum(len(text) for text, _ in paragraph.line) <= LONGEST:
        yield paragraph
        return
    whole = "".join(text for text, _ in paragraph.line)
    for at in range(0, len(whole), LONGEST):
        yield paragraph._replace(line=[(whole[at : at + LONGEST], "")], heading=paragraph.heading and not at)


def _body(form: str, rows: Sequence[str]) -> list[Paragraph]:
    if form == "diff" and (starts := [n for n, row in enumerate(rows) if row.startswith("diff --git ")]):
        return _diff(rows, starts)
    if colour := {"toml": _toml, "receipt": _receipt}.get(form):
        return [Paragraph(colour(row), 2) for row in rows]
    return [Paragraph([(row, "")]) for row in rows]


def _toml(row: str) -> Line:
    if key := re.match(r"[\w-]+ = ", row):
        return [(key[0], "muted"), (row[key.end() :], "")]
    return [(row, "info" if row.startswith("[") else "")]


def _receipt(row: str) -> Line:
    if role := _MARKS.get(row[:1]):
        return [(row[0], f"{role} bold"), (row[1:], "" if role == "good" else role)]
    return [(row, next((role for start, role in _OUTCOMES if re.match(start, row[:300])), ""))]


def _diff(rows: Sequence[str], starts: list[int]) -> list[Paragraph]:
    """`starts` holds the number of each file's first row."""
    summary, bodies, allowance = [], [], COLOURED
    for start, end in zip(starts, [*starts[1:], len(rows)], strict=True):
        first = next((n for n in range(start, end) if rows[n].startswith("@@")), end)
        names, hunks = rows[start].removeprefix("diff --git "), rows[first:end]
        old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
        path = new.replace("b/", "", 1) if old.replace("a/", "b/", 1) == new else names
        added, removed = (sum(row.startswith(sign) for row in hunks) for sign in "+-")
        counts = [(f" +{added}", "good"), (f" −{removed}", "bad")]
        facts = [row for row in rows[start + 1 : first] if not row.startswith(("index ", "--- ", "+++ "))]
        allowance -= sum(map(len, hunks))
        summary.append(Paragraph([(path, ""), *counts], 2))
        bodies += [lines.BLANK, Paragraph([(path, "bold"), *counts], heading=True)]
        bodies += [Paragraph([(fact.removesuffix(" mode 100644"), "muted")]) for fact in facts]
        bodies += _hunks(hunks, _lexer(path) if allowance >= 0 else None)
    return summary + bodies if len(starts) > 1 else bodies[1:]


def _hunks(rows: Sequence[str], lexer: Lexer | None) -> Iterator[Paragraph]:
    old = new = 0
    for row in rows:
        sign = row[:1]
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
            old, new = int(hunk[1]), int(hunk[2])
            if old > 1:
                yield Paragraph([(row, "info")])
        elif sign in ("+", "-", " "):
            role, fill = {"+": ("good", "added"), "-": ("bad", "removed")}.get(sign, ("", ""))
            margin = [(f"{old if sign == '-' else new:>4} ", "muted"), (f"{sign} ", f"{role} bold")]
            yield Paragraph([*margin, *_code(row[1:], lexer)], 7, fill)
            old, new = old + (sign != "+"), new + (sign != "-")
        else:
            yield Paragraph([(row, "muted")])


def _lexer(path: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(path, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return None


def _code(text: str, lexer: Lexer | None) -> Line:
    """Colours one line of code without regard to the lines before it, because a hunk can begin inside a string."""
    if lexer is None or len(text) > 500:
        return [(text, "")]
    tokens = lexer.get_tokens(text)
    line = [(piece, next((role for kind, role in _TOKENS if token in kind), "")) for token, piece in tokens]
    # If the lexer has altered the text, it is shown without colour: the operator must judge the real text.
    return line if "".join(piece for piece, _ in line) == text else [(text, "")]
