"""What a rewrite of the memory file may be."""

from collections.abc import Sequence
from difflib import SequenceMatcher

LINES = 200  # it stays under this
CHARACTERS = 24_000  # or long lines would get round that


def fault(path: str, touched: Sequence[str], text: str | None) -> str | None:
    """`text` is None if the file is gone, or no plain file any more."""
    if others := [other for other in touched if other != path]:
        return f"it touched {', '.join(others[:10])}, and may change only {path}"
    if text is None or not text.strip():
        return f"it left no text in {path}"
    if (lines := len(text.splitlines())) >= LINES:
        return f"{path} has {lines} lines, and must stay under {LINES}"
    if len(text) > CHARACTERS:
        return f"{path} has {len(text):,} characters, and may have {CHARACTERS:,}"
    return None


def change(before: str, after: str) -> str:
    old, new = before.splitlines(), after.splitlines()
    share = 1 - SequenceMatcher(None, old, new, autojunk=False).ratio()
    return f"{share:.0%} changed, from {len(old)} to {len(new)} lines"
