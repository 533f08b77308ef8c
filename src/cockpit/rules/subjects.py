"""A commit's subject, in the style of a repository's history."""

import re
import textwrap
from collections.abc import Sequence
from typing import Literal

from cockpit.rules.paths import CI, is_changelog, is_prose, is_test, matches

Style = Literal["conventional", "capitalised", "lower case"]
LONGEST = 72
TYPES = ("feat", "fix", "perf", "refactor", "docs", "test", "build", "ci", "chore", "style", "revert")
_CONVENTIONAL = re.compile(rf"({'|'.join(TYPES)})(\([^)]+\))?!?: \S")
_OWN_TYPE = re.compile(rf"(?i)({'|'.join(TYPES)})((?:\([^)]+\))?!?: )")
_AUTOMATIC = re.compile(r'Merge |Revert "|v?\d+\.\d+|Initial commit')
_MENDS = re.compile(r"(?i)\b(fix\w*|bugs?|crash\w*|broken|regress\w*|repair|wrong\w*|no longer|correct)\b")


def style_of(subjects: Sequence[str]) -> Style:
    """Returns the style of most of these subjects."""
    own = [subject for subject in subjects if not _AUTOMATIC.match(subject)]
    if 2 * sum(bool(_CONVENTIONAL.match(subject)) for subject in own) > len(own):
        return "conventional"
    return "lower case" if 3 * sum(subject[:1].islower() for subject in own) > 2 * len(own) else "capitalised"


def type_of(asked: str, paths: Sequence[str], *, is_neutral: bool) -> str:
    """Guesses the Conventional Commits type of a change, from the words that asked for it and the files it changes."""
    product = [path for path in paths if not (is_prose(path) or is_changelog(path))]
    if not product:
        return "docs"
    if all(matches(CI, path) for path in product):
        return "ci"
    if all(map(is_test, product)):
        return "test"
    return "fix" if _MENDS.search(asked) else "chore" if is_neutral else "feat"


def styled(title: str, style: Style, type: str) -> str:
    title = " ".join(title.split())
    title = title if title.endswith("..") else title.removesuffix(".")
    if style == "conventional":
        # People also type "Fix: Close it", and commitlint refuses both of its capitals.
        own = _OWN_TYPE.match(title)
        title = f"{own[1].lower()}{own[2]}{_lower(title[own.end() :])}" if own else f"{type}: {_lower(title)}"
    elif style == "lower case":
        title = _lower(title)
    if len(title) <= LONGEST:
        return title
    whole_words = textwrap.shorten(title, LONGEST, placeholder="…")
    return whole_words if len(whole_words) > LONGEST // 2 else f"{title[: LONGEST - 1]}…"


def _lower(title: str) -> str:
    """Lowers an ordinary first word, and leaves one such as CSV or GitHub as it is."""
    return title[0].lower() + title[1:] if re.match(r"[A-Z][a-z'-]*( |$)", title) else title
