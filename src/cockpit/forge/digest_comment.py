"""The digest as one comment, which each new page replaces."""

import re
import secrets

from cockpit.forge.github.client import Client
from cockpit.forge.github.replies import Comment
from cockpit.ledger.facts import Fact
from cockpit.model.inert import inert
from cockpit.model.text import trim
from cockpit.tasks import decisions
from cockpit.tasks.publishing import publishable
from cockpit.workspace.workspace import Workspace

LENGTH = 60_000  # characters; GitHub takes 65,536
# An underscore inside a word needs no backslash, and with one a token would not be recognised.
_NEEDLESS_ESCAPE = re.compile(r"(?<=[A-Za-z0-9])\\(?=_[A-Za-z0-9])")


PAGE = Fact("digest", str)  # the last page, as Markdown
_POSTED = Fact("digest-posted", str)  # a hash of the page that is on GitHub
_MARK = Fact("digest-mark", str)  # the hidden line by which cockpit knows its comment


def due(ws: Workspace) -> str | None:
    """The page, if it is not there yet."""
    page = PAGE.get(ws.ledger) if ws.config.github.digest_issue else None
    return page if page and _POSTED.get(ws.ledger) != _version(ws, page) else None


def post(github: Client, page: str) -> None:
    ws, issue = github.ws, github.ws.config.github.digest_issue
    # Recorded first, to find the comment after a crash. Nobody can know it before that comment exists.
    mark = _MARK.get(ws.ledger) or f"<!-- cockpit digest {secrets.token_hex(8)} -->"
    _MARK.set(ws.ledger, mark)
    text = publishable(ws, _NEEDLESS_ESCAPE.sub("", page))
    fields = {"body": f"{mark}\n{trim(inert(text), LENGTH)}"}
    comments = github.every(f"issues/{issue}/comments", Comment)
    if ours := next((comment for comment in comments if (comment.body or "").startswith(mark)), None):
        github.request("PATCH", f"issues/comments/{ours.id}", fields)
    else:
        github.request("POST", f"issues/{issue}/comments", fields)
    _POSTED.set(ws.ledger, _version(ws, page))


def _version(ws: Workspace, page: str) -> str:
    return decisions.short_hash(ws, ws.config.github.digest_issue, page)
