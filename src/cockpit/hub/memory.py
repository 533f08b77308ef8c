"""Limits on an agent's rewrite of the memory file, which holds what a hub's projects have learnt."""

from collections.abc import Sequence
from difflib import SequenceMatcher

LINES = 200  # The memory file must have fewer lines than this.
CHARACTERS = 24_000  # The most characters in the memory file, so that long lines cannot get round `LINES`.


def fault(path: str, touched: Sequence[str], text: str | None) -> str | None:
    """Returns why a rewrite of the memory file is refused, or None. `text` is None if it is no longer a plain file."""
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
