"""Follows a pull request through a merge queue: which head goes in, and whether the queue has thrown it out."""

from cockpit.forge import pulls
from cockpit.forge.github import merge_queue, mergeability
from cockpit.forge.github.client import Client
from cockpit.forge.github.merge_queue import Removal, Standing
from cockpit.forge.github.replies import PullRequest
from cockpit.forge.records import Pull
from cockpit.git import signing
from cockpit.model.records import Candidate, Work
from cockpit.model.text import one_line
from cockpit.workspace.workspace import Workspace


def head_will_do(ws: Workspace, pull: Pull, live: PullRequest, candidate: Candidate) -> bool:
    """Whether the pushed head differs from the candidate only by a rebase, which the queue does for itself.

    Pushing each rebase would start CI again, and on a busy trunk the pull request would never be green for long enough.
    """
    if pull.candidate != candidate.id or not pull.shown or live.mergeable_state in ("dirty", "behind"):
        return False
    base = ws.git.maybe("merge-base", pull.shown, candidate.parent)
    if base is None or base == candidate.parent or signing.is_missing(ws.git, base, pull.shown):
        return False
    return ws.git.rebased(Work(base, pull.shown), candidate.parent) == (ws.git.tree(candidate.commit), [])


def objection(
    live: PullRequest, standing: Standing, commit: str, trunk: str, *, needs_green: bool
) -> str | None:
    """Returns why the pull request must be neither merged nor queued, or None."""
    # A branch with a queue may call every pull request blocked. The queue applies the rules, and names one that fails.
    may_be_blocked = standing.is_merge_queue_enabled and not standing.lacks_reviews
    return mergeability.objection(live, commit, trunk, needs_green=needs_green, may_be_blocked=may_be_blocked)


def join(github: Client, pull: Pull, live: PullRequest, standing: Standing) -> None:
    """Queues the pushed head. The latest removal is saved first, so that a later one can be told from it."""
    pull.queued_after = standing.last_removal.id if standing.last_removal else ""
    pulls.save(github.ws, pull)
    merge_queue.enqueue(github, live, pull.shown)


def removal(pull: Pull, standing: Standing) -> Removal | None:
    """Returns the event by which the pull request left the queue unmerged, if it has since cockpit queued it."""
    last = standing.last_removal
    if pull.queued_after is None or standing.is_taken or last is None or last.id == pull.queued_after:
        return None
    return last


def why_it_left(pull: Pull, removed: Removal) -> str:
    reason = one_line((removed.reason or "no reason given").replace("_", " ").lower())
    return f"pull request #{pull.number} left the merge queue ({reason})"
