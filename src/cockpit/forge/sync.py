"""Fast-forwards the local trunk to the remote's, and tells the operator when that is impossible."""

from typing import NamedTuple

from cockpit.forge import waits
from cockpit.forge.remote import Remote
from cockpit.model.text import count
from cockpit.tasks.landing import landing
from cockpit.workspace import trunk
from cockpit.workspace.workspace import Workspace


class Comparison(NamedTuple):
    theirs: str | None  # The tip of the remote's trunk, if it has one.
    summary: str
    in_step: bool = False  # Whether the remote could accept a commit made on the local trunk's tip.
    remedy: str = ""  # What the operator must do, if cockpit cannot sync the two trunks itself.

    @property
    def detail(self) -> str:
        return f"{self.summary}; {self.remedy}" if self.remedy else self.summary

    @property
    def needs_operator(self) -> bool:
        return bool(self.remedy)


def catch_up(ws: Workspace) -> Comparison:
    remote = Remote(ws)
    theirs = remote.fetch_trunk()
    with landing.locked(ws) as lock:
        return follow(ws, remote, theirs, lock)


def follow(ws: Workspace, remote: Remote, theirs: str | None, lock: int) -> Comparison:
    # Another fire may have pushed or fetched while this one waited for the lock.
    theirs, tip = theirs and ws.git.resolve(remote.tracking), ws.tip()
    comparison = compare(ws, remote, theirs)
    if comparison.needs_operator:
        waits.block(ws, "trunk-sync", comparison.summary, comparison.detail)
        return comparison
    waits.unblock(ws, "trunk-sync")
    if theirs is None or comparison.in_step:
        return comparison
    try:
        obstacle = trunk.advance(ws, tip, theirs, lock)
    except trunk.GitRefused as refusal:
        obstacle = str(refusal)
    if obstacle:
        return Comparison(theirs, f"{comparison.detail}, and cannot follow: {obstacle}")
    ws.reload()
    return Comparison(theirs, f"{ws.trunk} has followed {remote.name} to {theirs[:10]}", in_step=True)


def compare(ws: Workspace, remote: Remote, theirs: str | None) -> Comparison:
    name, ours = f"{remote.name}/{ws.trunk}", ws.tip()
    pull_command = f"`git pull --rebase {remote.name} {ws.trunk}`"
    if theirs is None and ws.git.resolve(remote.tracking):
        remedy = f"if it was renamed, rename yours and `trunk` too. To have it made again, push {ws.trunk} yourself"
        return Comparison(None, f"{remote.name} no longer has a branch {ws.trunk}", remedy=remedy)
    if theirs is None:
        return _unpushed(ws, None, f"{remote.name} has none of the commits of {ws.trunk} yet")
    if theirs == ours:
        return Comparison(theirs, f"{ws.trunk} is level with {name}", in_step=True)
    ahead, behind = map(int, ws.git("rev-list", "--left-right", "--count", f"{ours}...{theirs}").split())
    if ahead and behind:
        counts = f"{count(ahead, 'commit')} only here, {behind} only there"
        remedy = f"{counts}. Nothing lands until you join them, as with {pull_command}"
        return Comparison(theirs, f"{ws.trunk} and {name} have diverged", remedy=remedy)
    if behind:
        return Comparison(theirs, f"{ws.trunk} is {count(behind, 'commit')} behind {name}")
    # `--fork-point` reads the reflog to see if commits were removed from the remote. A push would put them back.
    if ws.git.maybe("merge-base", "--fork-point", remote.tracking, ours) not in (None, theirs):
        choice = f"Follow it with {pull_command}, or push {ws.trunk} yourself"
        remedy = f"{ws.trunk} still has what was taken off it. {choice}"
        return Comparison(theirs, f"{name} was rewound", remedy=remedy)
    return _unpushed(ws, theirs, f"{ws.trunk} has {count(ahead, 'commit')} that {remote.name} lacks")


def _unpushed(ws: Workspace, theirs: str | None, summary: str) -> Comparison:
    """Returns the comparison for unpushed commits. They block only `land = "pr"`, as a direct push sends them too."""
    if ws.config.land != "pr":
        return Comparison(theirs, summary, in_step=True)
    remedy = f"a pull request needs them there first: `git push {ws.config.remote} {ws.trunk}`"
    return Comparison(theirs, summary, remedy=remedy)
