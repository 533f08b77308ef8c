"""Posts the digest as one comment on a GitHub issue. Each new digest overwrites that comment."""

from cockpit.forge import own_comments
from cockpit.forge.connection import connect
from cockpit.forge.github.replies import Comment
from cockpit.ledger.facts import Fact
from cockpit.tasks import decisions
from cockpit.workspace.workspace import Workspace

PAGE = Fact("digest", str)  # The latest digest, as Markdown.
_POSTED = Fact("digest-posted", str)  # A hash of the digest that is on GitHub.
_MARK = Fact("digest-mark", str)  # The hidden line by which cockpit recognises its own comment.


def due(ws: Workspace) -> str | None:
    page = PAGE.get(ws.ledger) if ws.config.github.digest_issue else None
    return page if page and _POSTED.get(ws.ledger) != _version(ws, page) else None


def post(ws: Workspace, page: str) -> None:
    issue = ws.config.github.digest_issue
    # The mark is saved before posting, so the comment is found after a crash.
    mark = _MARK.get(ws.ledger) or own_comments.new_mark("digest")
    _MARK.set(ws.ledger, mark)
    fields = {"body": own_comments.body(ws, mark, page)}
    with connect(ws) as github:
        comments = github.every(f"issues/{issue}/comments", Comment)
        if ours := next((comment for comment in comments if (comment.body or "").startswith(mark)), None):
            github.request("PATCH", f"issues/comments/{ours.id}", fields)
        else:
            github.request("POST", f"issues/{issue}/comments", fields)
    _POSTED.set(ws.ledger, _version(ws, page))


def _version(ws: Workspace, page: str) -> str:
    return decisions.short_hash(ws, ws.config.github.digest_issue, page)
