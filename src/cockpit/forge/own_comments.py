"""Writes cockpit's comments so that it knows them again. The author does not tell: it may be the operator's login."""

import re
import secrets

from cockpit.model.inert import inert
from cockpit.model.text import trim
from cockpit.tasks.describe import publishable
from cockpit.workspace.workspace import Workspace

LENGTH = 60_000  # The most characters that are posted. GitHub allows 65,536 in a comment.
_OPENING = "<!-- cockpit "
# Matches the backslash in `a\_b`. Markdown does not need it, and it would stop redaction from matching a secret.
_NEEDLESS_ESCAPE = re.compile(r"(?<=[A-Za-z0-9])\\(?=_[A-Za-z0-9])")


def new_mark(kind: str) -> str:
    """Returns a hidden first line for one comment. It is random, so that nobody can post it first."""
    return f"{_OPENING}{kind} {secrets.token_hex(8)} -->"


def body(ws: Workspace, mark: str, markdown: str) -> str:
    text = publishable(ws, _NEEDLESS_ESCAPE.sub("", markdown))
    return f"{mark}\n{trim(inert(text), LENGTH)}"


def is_one(body: str) -> bool:
    """Whether cockpit wrote this comment, here or in any other clone."""
    return body.startswith(_OPENING)
