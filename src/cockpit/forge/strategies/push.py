"""`land = "push"`: the candidate is pushed to the remote's trunk, never by force."""

from contextlib import suppress

from cockpit.forge import sync, waits
from cockpit.forge.connection import connect
from cockpit.forge.github import address, branch_rules
from cockpit.forge.github.branch_rules import TURN_ON_SIGNING, USE_PULL_REQUESTS, BranchRules
from cockpit.forge.github.client import NoLogin
from cockpit.forge.records import RemoteError
from cockpit.forge.remote import NotUploaded, Rejected, Remote
from cockpit.forge.strategies.remote_first import RemoteFirst
from cockpit.git import signing
from cockpit.model.outcome import Outcome
from cockpit.model.records import Candidate, Task
from cockpit.tasks.landing.strategy import CannotRevert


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
        ws, rules = self.ws, self._rules()
        if rules.forbid_pushes:
            return self._park(task, branch_rules.no_pushes(ws), USE_PULL_REQUESTS, "Try again.")
        if rules.need_signatures and not signing.is_on(ws.git):
            waits.stuck(ws, task.id, branch_rules.unsigned(ws), TURN_ON_SIGNING)
            return waits.wait(ws, task.id, branch_rules.unsigned(ws))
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

    def _rules(self) -> BranchRules:
        if address.find(self.ws):
            with connect(self.ws) as github, suppress(NoLogin):
                return branch_rules.of_the_trunk(github)
        return BranchRules()
