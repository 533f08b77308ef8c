"""Draws one line of a diff, with its number, its syntax colours and the words in it that changed."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, zip_longest
from pathlib import PurePosixPath

from pygments.lexer import Lexer  # type: ignore[import-untyped]
from pygments.lexers import get_lexer_for_filename  # type: ignore[import-untyped]
from pygments.token import Token  # type: ignore[import-untyped]
from pygments.util import ClassNotFound  # type: ignore[import-untyped]

from cockpit.model.records import Comment
from cockpit.operator.views.diff_files import DiffFile
from cockpit.tasks import comments
from cockpit.ui.drawing import documents, lines
from cockpit.ui.drawing.lines import Line

LONGEST = 500  # the most characters in a line that is coloured and compared by its words
ALIKE = 0.4  # A line and its replacement are compared by their words only if they share this much.
MARGIN = 7
_SIGNS = {"+": ("good", "added"), "-": ("bad", "removed")}
_TOKENS = (
    (Token.Comment, "muted"),
    (Token.Literal.String, "good"),
    (Token.Keyword, "info"),
    (Token.Literal.Number, "warn"),
    (Token.Name.Function, "accent"),
    (Token.Name.Class, "accent"),
    (Token.Name.Tag, "accent"),
)


def counts(file: DiffFile) -> Line:
    return [
        (f" {sign}{n}", role)
        for sign, n, role in (("+", file.added, "good"), ("−", file.removed, "bad"))
        if n
    ]


def heading(file: DiffFile, is_viewed: bool, needle: str, width: int) -> list[Line]:
    title = lines.marked([(file.title, "muted" if is_viewed else "bold")], needle)
    line = [("✓ " if is_viewed else "▾ ", "good" if is_viewed else "accent"), *title, *counts(file)]
    line += [(f"  {', '.join(['viewed'] if is_viewed else file.facts)}".rstrip(), "muted")]
    *rows, last = lines.wrap(line, width, 2)
    return [*rows, [*last, (" " + "─" * (width - lines.width_of(last) - 1), "border")]]


def one_column(file: DiffFile, row: int, needle: str, width: int, *, as_old: bool = False) -> list[Line]:
    sign, text = file.signs[row], file.lines[row][1:]
    if sign not in "+- ":
        place = file.lines[row].partition(" @@")[2] if sign == "@" else text
        return [lines.fit([("   ⋯  ", "info"), (place, "muted")], width)]
    ink, ground = _SIGNS.get(sign, ("", ""))
    line = _code(text, file.path) if file.form in ("diff", "excerpt") else documents.coloured(text, file.form)
    if (partner := file.partner(row)) is not None:
        line = lines.tinted_in(line, _changed(text, file.lines[partner][1:]), f"{ground}-word bold")
    margin = [(f"{sign} ", f"{ink} bold")]
    if file.form in ("diff", "excerpt"):
        old, new = file.numbers(row)
        margin.insert(0, (f"{old if as_old or sign == '-' else new:>4} ", "muted"))
    rows = lines.wrap([*margin, *lines.marked(line, needle)], width, min(MARGIN, lines.width_of(margin)))
    return [lines.tinted(lines.fit(one, width), ground) for one in rows]


def two_columns(file: DiffFile, row: int, needle: str, width: int) -> list[Line]:
    """Draws a removed line beside the line that replaces it. That line is not drawn again."""
    sign, half = file.signs[row], (width - 1) // 2
    if sign not in "+- ":
        return one_column(file, row, needle, width)
    new_row = file.partner(row) if sign == "-" else row
    old = [] if sign == "+" else one_column(file, row, needle, half, as_old=True)
    new = [] if new_row is None else one_column(file, new_row, needle, half)
    blank = lines.fit([], half)
    return [[*left, ("│", "border"), *right] for left, right in zip_longest(old, new, fillvalue=blank)]


def remark(label: str, comment: Comment, role: str, width: int, *, with_place: bool) -> list[Line]:
    first, *rest = lines.paragraphs(comments.described([comment])[0] if with_place else comment.text)
    rows = lines.wrapped([[(f"{label}: ", f"{role} bold"), *first], *rest], width - MARGIN)
    return [[("     ┃ ", role), *row] for row in rows]


def _changed(text: str, other: str) -> list[tuple[int, int]]:
    """Returns the ranges of `text` that hold the words which `other` lacks."""
    if max(len(text), len(other)) > LONGEST:
        return []
    words, others = (re.findall(r"\w+|\s+|.", one) for one in (text, other))
    matcher, starts = SequenceMatcher(None, words, others, autojunk=False), [0, *accumulate(map(len, words))]
    ranges = [
        (starts[begin], starts[end]) for kind, begin, end, _, _ in matcher.get_opcodes() if kind != "equal"
    ]
    return [one for one in ranges if one[0] < one[1]] if matcher.ratio() >= ALIKE else []


def lexer(path: str) -> Lexer | None:
    """The first call for a kind of file is slow, so make it in a worker."""
    name = PurePosixPath(path)
    return _lexer(f"x{name.suffix}" if name.suffix else name.name)


@lru_cache(256)
def _lexer(name: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(name, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return None


def _code(text: str, path: str) -> Line:
    """Colours one line of code without regard to the lines before it, because a hunk can begin inside a string."""
    if len(text) > LONGEST or (found := lexer(path)) is None:
        return [(text, "")]
    tokens = found.get_tokens(text)
    line = [(piece, next((role for kind, role in _TOKENS if token in kind), "")) for token, piece in tokens]
    # If the lexer has altered the text, it is shown without colour: the operator must judge the real text.
    return line if "".join(piece for piece, _ in line) == text else [(text, "")]
