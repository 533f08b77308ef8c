"""Keeps the local trunk up with the remote's. It only ever moves forwards."""

from typing import NamedTuple

from cockpit.forge import waits
from cockpit.forge.remote import Remote
from cockpit.model.text import count
from cockpit.tasks.landing import landing
from cockpit.workspace import trunk
from cockpit.workspace.workspace import Workspace


class Standing(NamedTuple):
    theirs: str | None  # the remote's tip
    detail: str
    in_step: bool  # something can land on top of both
    lasting: bool = False  # only the operator can bring them together


def catch_up(ws: Workspace) -> Standing:
    remote = Remote(ws)
    theirs = remote.fetch_trunk()
    with landing.locked(ws) as lock:
        return follow(ws, remote, theirs, lock)


def follow(ws: Workspace, remote: Remote, theirs: str | None, lock: int) -> Standing:
    # Another fire may have pushed or fetched while this one waited for the lock.
    theirs, tip = theirs and ws.git.resolve(remote.tracking), ws.tip()
    standing = compare(ws, remote, theirs)
    if standing.lasting:
        waits.block(ws, "trunk-sync", standing.detail.partition(";")[0], standing.detail)
        return standing
    waits.unblock(ws, "trunk-sync")
    if theirs is None or standing.in_step:
        return standing
    try:
        obstacle = trunk.advance(ws, tip, theirs, lock)
    except trunk.GitRefused as refusal:
        obstacle = str(refusal)
    if obstacle:
        return Standing(theirs, f"{standing.detail}, and cannot follow: {obstacle}", in_step=False)
    ws.reload()
    return Standing(theirs, f"{ws.trunk} has followed {remote.name} to {theirs[:10]}", in_step=True)


def compare(ws: Workspace, remote: Remote, theirs: str | None) -> Standing:
    name, ours, by_pull_request = f"{remote.name}/{ws.trunk}", ws.tip(), ws.config.land == "pr"
    publish = (
        f"; a pull request needs them there first: `git push {remote.name} {ws.trunk}`" * by_pull_request
    )
    if theirs is None and ws.git.resolve(remote.tracking):
        detail = (
            f"{remote.name} no longer has a branch {ws.trunk}; if it was renamed, rename yours and `trunk` too. "
            f"To have it made again, push {ws.trunk} yourself"
        )
        return Standing(None, detail, in_step=False, lasting=True)
    if theirs is None:
        detail = f"{remote.name} has none of the commits of {ws.trunk} yet{publish}"
        return Standing(None, detail, in_step=not by_pull_request, lasting=by_pull_request)
    if theirs == ours:
        return Standing(theirs, f"{ws.trunk} is level with {name}", in_step=True)
    ahead, behind = map(int, ws.git("rev-list", "--left-right", "--count", f"{ours}...{theirs}").split())
    if ahead and behind:
        detail = (
            f"{ws.trunk} and {name} have diverged; {count(ahead, 'commit')} only here, {behind} only there. "
            f"Nothing lands until you join them, as with `git pull --rebase {remote.name} {ws.trunk}`"
        )
        return Standing(theirs, detail, in_step=False, lasting=True)
    if behind:
        return Standing(theirs, f"{ws.trunk} is {count(behind, 'commit')} behind {name}", in_step=False)
    # The reflog knows what the remote once held. Pushing would undo someone's removal of it.
    if ws.git.maybe("merge-base", "--fork-point", remote.tracking, ours) not in (None, theirs):
        detail = (
            f"{name} was rewound; {ws.trunk} still has what was taken off it. "
            f"Follow it with `git pull --rebase {remote.name} {ws.trunk}`, or push {ws.trunk} yourself"
        )
        return Standing(theirs, detail, in_step=False, lasting=True)
    detail = f"{ws.trunk} has {count(ahead, 'commit')} that {remote.name} lacks{publish}"
    return Standing(theirs, detail, in_step=not by_pull_request, lasting=by_pull_request)
