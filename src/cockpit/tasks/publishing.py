"""Cleans text that others may read: git notes, pull requests and comments."""

from cockpit.model.text import safe
from cockpit.rules.review.secrets import masked
from cockpit.workspace.workspace import Workspace


def publishable(ws: Workspace, text: str) -> str:
    """Returns plain text with secrets masked. Call this before shortening text: half a secret is not recognised."""
    return masked(safe(ws.redactor.text(text)))
