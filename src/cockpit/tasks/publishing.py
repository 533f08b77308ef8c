"""Text that others may come to read: notes on commits, pull requests and comments."""

from cockpit.model.text import safe
from cockpit.rules.review.secrets import masked
from cockpit.workspace.workspace import Workspace


def publishable(ws: Workspace, text: str) -> str:
    """Returns plain text with no secret in it. Call this before cutting the text: half a token is not recognised."""
    return masked(safe(ws.redactor.text(text)))
