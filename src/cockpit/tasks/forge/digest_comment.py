"""The digest as one comment, which each new page replaces."""

import re
import secrets

from cockpit.model.github import Comment
from cockpit.model.inert import inert
from cockpit.model.text import trim
from cockpit.tasks import decisions
from cockpit.tasks.publishing import publishable
from cockpit.workspace.github.client import Client
from cockpit.workspace.workspace import Workspace

LENGTH = 60_000  # characters; GitHub takes 65,536
# An underscore inside a word needs no backslash, and with one a token would not be recognised.
_NEEDLESS_ESCAPE = re.compile(r"(?<=[A-Za-z0-9])\\(?=_[A-Za-z0-9])")


def due(ws: Workspace) -> str | None:
    """The page, if it is not there yet."""
    page = ws.ledger.fact("digest", str) if ws.config.github.digest_issue else None
    return page if page and ws.ledger.fact("digest-posted", str) != _version(ws, page) else None


def post(github: Client, page: str) -> None:
    ws, issue = github.ws, github.ws.config.github.digest_issue
    # Recorded first, to find the comment after a crash. Nobody can know it before that comment exists.
    mark = ws.ledger.fact("digest-mark", str) or f"<!-- cockpit digest {secrets.token_hex(8)} -->"
    ws.ledger.remember("digest-mark", mark)
    text = publishable(ws, _NEEDLESS_ESCAPE.sub("", page))
    fields = {"body": f"{mark}\n{trim(inert(text), LENGTH)}"}
    comments = github.every(f"issues/{issue}/comments", Comment)
    if ours := next((comment for comment in comments if (comment.body or "").startswith(mark)), None):
        github.request("PATCH", f"issues/comments/{ours.id}", fields)
    else:
        github.request("POST", f"issues/{issue}/comments", fields)
    ws.ledger.remember("digest-posted", _version(ws, page))


def _version(ws: Workspace, page: str) -> str:
    return decisions.digest(ws, ws.config.github.digest_issue, page)
