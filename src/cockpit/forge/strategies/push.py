"""`land = "push"`: the candidate is pushed to the remote's trunk, never by force."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

from cockpit.forge import sync, waits
from cockpit.forge.connection import connect
from cockpit.forge.github import address
from cockpit.forge.github.client import Client, NoLogin
from cockpit.forge.github.replies import Protection, Rule
from cockpit.forge.records import RemoteError
from cockpit.forge.remote import NotUploaded, Rejected, Remote
from cockpit.forge.strategies.remote_first import RemoteFirst
from cockpit.model.outcome import Outcome
from cockpit.model.records import Candidate, Task
from cockpit.tasks.landing.strategy import CannotRevert

USE_PULL_REQUESTS = 'If the branch is protected, set `land = "pr"` in cockpit.toml.'
# A commit can satisfy these GitHub branch rules only if it was pushed to another branch first.
_AGAINST_PUSHES = {
    *("pull_request", "merge_queue", "required_status_checks"),
    *("required_deployments", "workflows", "code_scanning"),
}


class LostRace(RemoteError):
    """Someone else pushed first."""


class Push(RemoteFirst):
    land = "push"

    def _catch_up(self, task: Task, candidate: Candidate) -> Outcome | None:
        comparison = sync.catch_up(self.ws)
        if comparison.theirs and self.ws.git.is_ancestor(candidate.commit, comparison.theirs):
            return self._already_landed(task, f"it is on {self.ws.config.remote} already")
        return None if comparison.in_step else waits.wait(self.ws, task.id, comparison.detail)

    def _offer(self, task: Task, candidate: Candidate) -> Outcome | None:
        if self._protected():
            why = f"the rules on GitHub allow no direct push to {self.ws.trunk}"
            return self._park(task, why, USE_PULL_REQUESTS, "Try again.")
        try:  # A dry run goes first, as in a real push a missing permission would look like a lost reply.
            self._push(candidate.commit, dry_run=True)
        except LostRace as error:
            return Outcome("explicitly-neutral", f"{task.id} waits: {error}")
        return None

    def _send(self, task: Task, candidate: Candidate) -> None:
        self._push(candidate.commit)

    def _declined(self, task: Task, error: RemoteError) -> None:
        if isinstance(error, NotUploaded):
            super()._declined(task, error)
        elif not isinstance(error, LostRace):  # After a lost race, the next fire rebases and checks again.
            detail = f"{error}\n\n{USE_PULL_REQUESTS}"
            self._park(task, f"{self.ws.config.remote} refused the push", detail, "Push it again.")

    def _arrived_as(self, task: Task, candidate: Candidate) -> str | None:
        theirs = Remote(self.ws).fetch_trunk()
        return candidate.commit if theirs and self.ws.git.is_ancestor(candidate.commit, theirs) else None

    def _send_revert(self, task: Task, revert: str) -> None:
        try:
            self._push(revert)
        except Rejected as error:
            raise CannotRevert(str(error)) from None

    def _push(self, commit: str, *, dry_run: bool = False) -> None:
        remote = Remote(self.ws)
        try:
            remote.push(commit, remote.trunk, dry_run=dry_run)
        except Rejected:
            theirs = remote.fetch_trunk()
            if theirs and not self.ws.git.is_ancestor(theirs, commit):
                raise LostRace(f"someone else has just pushed to {remote.name}") from None
            raise

    def _protected(self) -> bool:
        """Whether the trunk's GitHub rules forbid a direct push. GitHub might not enforce them on an administrator."""
        if address.find(self.ws) is None:
            return False
        with connect(self.ws) as github, suppress(NoLogin):
            return _has_rules(github, quote(self.ws.trunk, safe=""))
        return False


def _has_rules(github: Client, branch: str) -> bool:
    with _if_visible():
        if any(rule.type in _AGAINST_PUSHES for rule in github.every(f"rules/branches/{branch}", Rule)):
            return True
    with _if_visible():
        protection = github.get(f"branches/{branch}/protection", Protection)
        locked = protection.lock_branch and protection.lock_branch.enabled
        return bool(locked or protection.required_pull_request_reviews or protection.required_status_checks)
    return False


@contextmanager
def _if_visible() -> Iterator[None]:
    try:
        yield
    except RemoteError as error:
        if error.status not in (403, 404):  # These mean that the branch's rules are absent or hidden from us.
            raise
