"""The base of the `push` and `pr` strategies. The local trunk moves only after the remote's trunk has the commit."""

from abc import ABC, abstractmethod

from cockpit.forge import outbox, sync, waits
from cockpit.forge.records import RemoteError
from cockpit.forge.remote import Remote
from cockpit.ledger import landings
from cockpit.model.effects import TryAgain
from cockpit.model.outcome import Outcome
from cockpit.model.records import Candidate, Decision, Task
from cockpit.model.text import one_line
from cockpit.tasks.landing import landing
from cockpit.tasks.landing.strategy import Strategy
from cockpit.tasks.moves import editing, move, park
from cockpit.tasks.shipped import notes
from cockpit.workspace import trunk
from cockpit.workspace.trail import Trail

IN_FLIGHT = 120.0  # A request that got no reply may still take effect for this many seconds.


class RemoteFirst(Strategy, ABC):
    land: str

    @abstractmethod
    def _catch_up(self, task: Task, candidate: Candidate) -> Outcome | None: ...

    @abstractmethod
    def _offer(self, task: Task, candidate: Candidate) -> Outcome | None: ...

    @abstractmethod
    def _send(self, task: Task, candidate: Candidate) -> None: ...

    @abstractmethod
    def _arrived_as(self, task: Task, candidate: Candidate) -> str | None:
        """Returns the commit that the candidate has become on the remote's trunk, if it is there."""

    @abstractmethod
    def _send_revert(self, task: Task, revert: str) -> None: ...

    def _declined(self, task: Task, error: RemoteError) -> None:
        waits.wait(self.ws, task.id, error, may_stick=True)

    def catch_up(self, task: Task) -> Outcome | None:
        try:
            return self._catch_up(task, self.ws.ledger.candidates.get(task.candidate))
        except RemoteError as error:
            return waits.wait(self.ws, task.id, error, may_stick=bool(error.status))

    def offer(self, task: Task) -> Outcome | None:
        try:
            return self._offer(task, self.ws.ledger.candidates.get(task.candidate))
        except RemoteError as error:
            return waits.wait(self.ws, task.id, error, may_stick=True)

    def advance(self, task: Task, candidate: Candidate, lock: int) -> str | None:
        ws = self.ws
        if blocked := trunk.Obstacles(ws).of(candidate.parent, candidate.commit):
            waits.wait(ws, task.id, blocked)
            return blocked
        # From here on the task counts as landed, and so cannot be dropped, unless the remote refuses the commit.
        landings.mark_sent(ws.ledger, self.land)
        try:
            self._send(task, candidate)
        except RemoteError as error:
            if error.answered:
                landings.clear_sent(ws.ledger)
                self._declined(task, error)
                return str(error)
        return None

    def confirm(self, task: Task) -> Outcome | None:
        ws, candidate = self.ws, self.ws.ledger.candidates.get(task.candidate)
        if not landings.land_when_sent(ws.ledger):
            return None
        try:
            commit = self._arrived_as(task, candidate)
            if commit is None:
                return self._not_arrived(task)
            comparison = sync.catch_up(ws)
        except RemoteError as error:
            return waits.wait(ws, task.id, error, may_stick=True)
        if not ws.git.is_ancestor(commit, ws.tip()):
            why = f"it is on {ws.config.remote}, but {comparison.detail}"
            return waits.wait(ws, task.id, why, may_stick=True)
        landing.arrived(ws, candidate, commit)
        waits.clear(ws, task.id)
        return None

    def take_back(self, task: Task, tip: str, revert: str, lock: int) -> str | None:
        ws = self.ws
        try:
            self._send_revert(task, revert)
            remote = Remote(ws)
            comparison = sync.follow(ws, remote, remote.fetch_trunk(), lock)
        except RemoteError as error:
            waits.wait(ws, task.id, error, may_stick=True)
            return str(error)
        if not comparison.in_step:
            waits.wait(ws, task.id, comparison.detail)
            return comparison.detail
        notes.mark_unsent(ws)
        return None

    def has_outbox(self) -> bool:
        return bool(outbox.due(self.ws))

    def send_outbox(self, trail: Trail) -> None:
        outbox.run(self.ws, trail)

    def _already_landed(self, task: Task, why: str) -> Outcome:
        with landing.locked(self.ws), editing(self.ws, task.id, "ship-review") as task:
            landings.mark_sent(self.ws.ledger, self.land)
            move(self.ws, task, "landed", why)
        return Outcome("explicitly-neutral", why)

    def _park(self, task: Task, why: str, detail: str, proposal: str) -> Outcome:
        with editing(self.ws, task.id, "ship-review") as task:
            title = f"{one_line(task.title, 50)}: {why}"
            blocker = Decision("blocker", title, TryAgain(), detail=detail, proposal=proposal)
            park(self.ws, task, "ship-review", why, blocker)
            waits.clear(self.ws, task.id)
        return Outcome("explicitly-neutral", why, "question")

    def _not_arrived(self, task: Task) -> Outcome:
        ws, sent = self.ws, self.ws.ledger.moves.last(task=task.id)
        if sent and 0 <= ws.clock() - sent.at < IN_FLIGHT:
            return waits.wait(ws, task.id, f"it was sent to {ws.config.remote}, which has not confirmed it")
        return self._not_landed(task, f"it never arrived on {ws.config.remote}")

    def _not_landed(self, task: Task, why: str) -> Outcome:
        ws = self.ws
        with landing.locked(ws), editing(ws, task.id, "landed") as task:
            landings.clear_sent(ws.ledger)
            move(ws, task, "ship-review", why)
        return Outcome("explicitly-neutral", why)
