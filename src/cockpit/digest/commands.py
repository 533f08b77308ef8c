"""Reads a reply to the digest as the command that it stands for. The command line's own form is understood too."""

import re
from typing import Literal, NamedTuple

from cockpit.model.errors import BadInput
from cockpit.model.text import one_line
from cockpit.rules import questions
from cockpit.tasks.decisions import HASH_LENGTH

LONGEST = 10_000  # The most characters in a command.
_HASH = rf"([0-9a-f]{{{HASH_LENGTH}}})\b"
_OPTION = "[-–—]{1,2}"  # A phone turns two hyphens into a dash.
_GAP = r"[\s`*\"',:.!]*"
_OPENING = re.compile(
    rf"(?i){_GAP}(?:cockpit\s+)?(?:digest\s+)?(?:(?P<go>go)|(?:(?P<verb>approve|reject|answer)\s+)?(?P<id>d\d+))\b"
)
_NEXT_COMMAND = re.compile(rf"(?im)^[ `]*(go {_HASH}|(approve|reject|answer) d\d+\b|d\d+ {_HASH})")
_LEADING_HASH = re.compile(rf"(?i)\A{_GAP}(?:hash\s+)?{_HASH}[`*]*")
_NAMED_HASH = re.compile(rf"(?i){_OPTION}hash[\s=]+{_HASH}")
_ANY_HASH = re.compile(rf"(?i)\b{_HASH}")
_SHIP = re.compile(rf"(?i)(?:{_OPTION}|\band\s+|\b)ship\b")
_FORMS = (
    'reply with "go HASH", "approve ID HASH", "answer ID HASH your words" or "reject ID HASH your reason"'
)


class Command(NamedTuple):
    verb: Literal["go", "approve", "answer", "reject"]
    id: str  # Empty for "go", which answers the whole page.
    hash: str
    words: str = ""
    excepted: tuple[str, ...] = ()
    ship: bool = False


def is_attempted(text: str) -> bool:
    return _OPENING.match(text) is not None


def parse(text: str) -> Command:
    """`text` is the writer's own words. Raises `BadInput` with the reason unless they have exactly one meaning."""
    if not text:
        raise BadInput(f"it holds nothing but quoted text or a signature; {_FORMS}")
    if len(text) > LONGEST:
        raise BadInput(f"it is longer than {LONGEST:,} characters")
    opening = _OPENING.match(text)
    if opening is None:
        raise BadInput(f"it does not begin with an answer; {_FORMS}")
    if _NEXT_COMMAND.search(text[opening.end() :].partition("\n")[2]):
        raise BadInput("it holds more than one answer; send each in a comment of its own")
    verb, id = (opening["go"] or opening["verb"] or "answer").lower(), (opening["id"] or "").lower()
    rest = text[opening.end() :]
    is_approval = verb in ("go", "approve")
    found = _NAMED_HASH.search(rest) or (_ANY_HASH if is_approval else _LEADING_HASH).search(rest)
    if found is None:  # Even a rejection needs it here, or a remark to a colleague could drop a task.
        raise BadInput(
            f"it lacks the hash of what you were shown, which has {HASH_LENGTH} letters and digits"
        )
    hash, rest = found[1].lower(), f"{rest[: found.start()]} {rest[found.end() :]}"
    if verb == "reject":
        return Command("reject", id, hash, _words(re.sub(rf"(?i)\A\s*{_OPTION}why\b", "", rest), "a reason"))
    if verb == "go":
        return Command("go", "", hash, excepted=_excepted(rest))
    if verb == "approve":
        rest, ships = _SHIP.subn("", rest)
        return Command("approve", id, hash, excepted=_excepted(rest), ship=bool(ships))
    return Command("answer", id, hash, _unmistakable(_words(rest, "an answer")))


def _excepted(rest: str) -> tuple[str, ...]:
    """An approval may hold nothing but rows to leave out, since any other words could be a condition."""
    plain = re.sub(rf"(?i)[`*\"'#]|{_OPTION}(?=except)|\bplease\b|\bthanks\b", "", rest)
    plain = re.sub(r"(?i)(?<=\d)[\s,]*\bexcept\b", ",", plain).strip(" \n,.!:")
    rows = questions.excepted_rows(f"go {plain}") if not plain or plain[0].isalpha() else None
    if rows is None:
        fix = 'send the answer alone, with at most "except 1, 2.1"; a signature can go below a line "--"'
        raise BadInput(f'"{one_line(rest, 60)}" might be a condition; {fix}')
    return tuple(rows)


def _words(rest: str, what: str) -> str:
    words = rest.lstrip(" \n,:.").strip()
    if quoted := re.fullmatch(r"""(?s)(["'])((?:(?!\1).)*)\1""", words):
        words = quoted[2]
    if not words.strip("`"):
        raise BadInput(f"it lacks {what}; {_FORMS}")
    return words.removesuffix("`") if words.count("`") == 1 else words


def _unmistakable(words: str) -> str:
    """A "no" above an unknown signature would pass for words of advice, which let the work go on."""
    first, _, others = words.partition("\n")
    if others and (questions.is_dissent(first, drops=True) or questions.is_assent(first, "go")):
        fix = 'write the answer on one line; a signature can go below a line "--"'
        raise BadInput(f'"{one_line(others, 60)}" might be part of the answer or a signature; {fix}')
    return words
