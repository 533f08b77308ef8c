"""Escapes agents' text so that, once posted on GitHub or in a chat, it cannot mention anyone or close an issue."""

import re

# What closes an issue from a description or a commit message: "closes #1", "Fixed: owner/name#1", or a link.
CLOSING = re.compile(
    r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=:?\s*(?:(?:[\w.-]+/[\w.-]+)?#\d|gh-\d|https?://\S+/\d))"
)
# Matches what GitHub or a chat acts on: @name, #1, HTML, Slack's <!channel>, and images, which it fetches unasked.
_ACTIVE = re.compile(r"@(?=\S)|#(?=\d)|<(?=[\w!@#/])|&(?=#?\w+;)|!(?=\[)")
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#$]")
_ADDRESS = re.compile(r":(?=//)|\bwww(?=\.)")  # matches bare web addresses, which would become links
_UNSEEN = "\u200b"


def inert(text: str) -> str:
    return _ACTIVE.sub(rf"\g<0>{_UNSEEN}", closing_nothing(text))


def literal(line: str) -> str:
    """Returns Markdown that displays `line` as plain text, with no emphasis and no link."""
    return inert(_ADDRESS.sub(rf"\g<0>{_UNSEEN}", _MARKUP.sub(r"\\\g<0>", closing_nothing(line))))


def closing_nothing(text: str) -> str:
    return CLOSING.sub(lambda match: f"{match[1][0]}{_UNSEEN}{match[1][1:]}", text)
