"""Opens, updates, merges and closes pull requests. Each step can be repeated after a crash."""

import secrets
from collections.abc import Sequence
from urllib.parse import quote

from cockpit.forge.github.client import Client
from cockpit.forge.github.replies import PullRequest, Repository
from cockpit.forge.records import Pull, RemoteError
from cockpit.forge.remote import Rejected, Remote
from cockpit.ledger.facts import Fact
from cockpit.model.records import Candidate
from cockpit.workspace.workspace import Workspace

NOT_ALLOWED = 405


_PULLS = Fact("pulls", list[Pull])


class Foreign(RemoteError):
    """Someone else has pushed to the branch."""


def recorded(ws: Workspace) -> list[Pull]:
    return _PULLS.get(ws.ledger) or []


def current(ws: Workspace, task_id: str, *, reverts: bool = False) -> Pull | None:
    wanted = (task_id, reverts, False)
    return next((pull for pull in recorded(ws) if (pull.task, pull.reverts, pull.done) == wanted), None)


def unmet(ws: Workspace, candidate: Candidate) -> list[str]:
    """GitHub's part of the gate, as last read. The fire that merges has always just read it."""
    pull = current(ws, candidate.task)
    if pull is None or pull.shown != candidate.commit:
        return ["this commit is not in a pull request yet"]
    return [] if pull.ready == candidate.commit else [pull.waits or "its pull request has to be read again"]


def draft(task_id: str, *, reverts: bool = False) -> Pull:
    """Task ids repeat from clone to clone, so the id alone cannot name the branch."""
    return Pull(task_id, f"cockpit/{task_id}{'-revert' * reverts}-{secrets.token_hex(3)}", reverts)


def save(ws: Workspace, pull: Pull) -> None:
    """Only the reviewer writes these, so its lease is their lock."""
    _PULLS.set(ws.ledger, [*_others(ws, pull), pull])


def retire(ws: Workspace, pull: Pull) -> None:
    pull.done = True
    save(ws, pull)


def read(github: Client, pull: Pull) -> PullRequest | None:
    """By its branch if need be, which finds one that was opened just before a crash."""
    if pull.number is None:
        head = quote(f"{github.address.repository.partition('/')[0]}:{pull.branch}", safe="")
        found = github.get(f"pulls?state=all&head={head}", list[PullRequest])
        ours = next((one for one in found if one.head.ref == pull.branch), None)
        if ours is None:
            return None
        pull.number, pull.url = ours.number, ours.html_url
        save(github.ws, pull)
    return github.get(f"pulls/{pull.number}", PullRequest)


def publish(github: Client, pull: Pull, commit: str, title: str, body: str) -> None:
    """Call after `read`. Raises `Foreign` rather than overwrite a commit that is not cockpit's."""
    ws, remote = github.ws, Remote(github.ws)
    pull.replaceable = list(dict.fromkeys([*pull.replaceable, commit]))
    save(ws, pull)
    head = remote.head(pull.branch)
    if head is not None and head not in pull.replaceable:
        raise Foreign(f"someone else has pushed to {pull.branch}")
    if head != commit:
        remote.replace(pull.branch, head, commit)
    words = {"title": title, "body": body}
    if pull.number is None:
        opened = github.send("POST", "pulls", {**words, "head": pull.branch, "base": ws.trunk}, PullRequest)
        pull.number, pull.url = opened.number, opened.html_url
    else:
        github.request("PATCH", f"pulls/{pull.number}", words)
    pull.shown = commit
    save(ws, pull)


def methods(github: Client) -> list[str]:
    """Best first: a rebase keeps the loop as author, and a squash at least makes no merge commit."""
    allows = github.get("", Repository)
    ways = {
        "rebase": allows.allow_rebase_merge,
        "squash": allows.allow_squash_merge,
        "merge": allows.allow_merge_commit,
    }
    return [method for method, allowed in ways.items() if allowed]


def merge(github: Client, pull: Pull, commit: str, allowed: Sequence[str]) -> None:
    """Names the head, so GitHub refuses if anything was pushed since."""
    whole = github.ws.git("log", "-1", "--no-show-signature", "--format=%B", commit)
    title, _, message = whole.partition("\n")
    fields = {"sha": commit, "commit_title": title, "commit_message": message.strip("\n")}
    refusal = RemoteError("the repository allows no way to merge; turn one on in its settings")
    for method in allowed:
        try:
            github.request("PUT", f"pulls/{pull.number}/merge", {**fields, "merge_method": method})
        except RemoteError as error:
            if error.status != NOT_ALLOWED:  # the branch's rules can allow fewer methods than the repository
                raise
            refusal = error
        else:
            return
    raise refusal


def clear_away(github: Client, pull: Pull) -> None:
    """Closes it if it is open, and deletes its branch unless that holds someone else's commit."""
    ws, remote, live = github.ws, Remote(github.ws), read(github, pull)
    if live and live.state == "open":
        github.request("PATCH", f"pulls/{live.number}", {"state": "closed"})
    head = remote.head(pull.branch)
    try:
        if head in pull.replaceable:
            remote.replace(pull.branch, head, None)
    except Rejected:
        pass  # a rule against deleting branches is the repository's to make
    _PULLS.set(ws.ledger, _others(ws, pull))


def _others(ws: Workspace, pull: Pull) -> list[Pull]:
    return [other for other in recorded(ws) if other.branch != pull.branch]
