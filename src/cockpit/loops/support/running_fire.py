"""What every fire has around it: a record, a log, an audit trail, and a way to be stopped."""

import os
import time
from collections.abc import Callable
from functools import cached_property

from cockpit.ledger.log import EventLog
from cockpit.model.clock import day_of
from cockpit.model.events import Note
from cockpit.model.outcome import Outcome
from cockpit.model.records import Fire, Message, State, Task
from cockpit.model.spend import Stop
from cockpit.model.text import one_line
from cockpit.rules.priority import Choice
from cockpit.tasks import after_stop
from cockpit.tasks.moves import editing, move
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

TRAIL = 200  # lines kept on the record; the log has them all
LOOK_EVERY = 0.1  # seconds between looks at STOP and the ledger


class Interrupted(Exception):
    """Raised out of a setup or a check when the fire has to stop."""


class RunningFire(Trail):
    def __init__(
        self, ws: Workspace, loop: str, requested: bool, signalled: Callable[[], str | None]
    ) -> None:
        self.ws, self.loop, self.requested = ws, loop, requested
        self.record = ws.ledger.fires.add(Fire(loop, os.getpid(), day_of(ws.clock())))
        self.log = EventLog(ws.log_path(self.record.id), ws.clock, ws.redactor)
        self._signalled = signalled
        self._states: tuple[State, ...] = ()
        self._halted: str | None = None
        self._looked = 0.0
        self._tried: set[str] = set()

    def save(self) -> None:
        self.ws.ledger.fires.save(self.record)

    def note(self, topic: str, text: str) -> None:
        self.log.write(Note(topic=topic, text=text))
        if len(self.record.trail) < TRAIL or topic == "verdict":
            self.record.trail.append(f"{topic}: {one_line(text, 400)}")

    def doing(self, text: str) -> None:
        self.record.doing = one_line(text)
        self.save()

    def first_time(self, what: str) -> bool:
        first = what not in self._tried
        self._tried.add(what)
        return first

    def pulse(self) -> None:
        if reason := self.halted():
            raise Interrupted(reason)

    def halted(self) -> str | None:
        if self._halted is None and time.monotonic() - self._looked > LOOK_EVERY:
            self._looked = time.monotonic()
            self._halted = self._signalled() or self._reason_to_halt()
        return self._halted

    def messages(self, kind: str, to: str) -> list[Message]:
        return self.ws.ledger.messages.unread(kind, to)

    @cached_property
    def directives(self) -> list[Message]:
        """Those that this fire's run is given."""
        return self.messages("directive", self.loop)

    def mark_read(self, messages: list[Message]) -> None:
        for message in messages:
            message.read = True
            self.ws.ledger.messages.save(message)

    def take(self, choice: Choice, stage: str, *states: State) -> Task:
        """Start on a task. The fire stops if the task leaves `states`, the first of which it is moved to."""
        with editing(self.ws, choice.task.id, choice.task.state) as task:
            if task.state != states[0]:
                move(self.ws, task, states[0], f"fire {self.record.id}")
            self.record.task, self.record.stage, self._states = task.id, stage, states
            self.note("choice", f"{stage} {task.id} ({task.title}), because {choice.reason.value}")
            self.doing(stage)
        return task

    def after_stop(self, stop: Stop, outcome: Outcome | None = None) -> Outcome:
        """Apply the table of stops to this fire's task, if it has one."""
        if self.record.task:
            task = self.ws.ledger.tasks.get(self.record.task)
            if task.state in self._states and task.state != "landed":
                action = after_stop.handle(
                    self.ws, task.id, task.state, stop, caps=self.record.caps, loop=self.loop
                )
                self.note("stop", f"{stop.shape}, so {action}")
        return outcome or Outcome("unknown", stop.detail, stop.shape)

    def out_of_runs(self, task: Task) -> Outcome | None:
        """Parks a task that may have no further run."""
        if after_stop.out_of_runs(self.ws, task):
            return Outcome("explicitly-neutral", "it has used all its runs", "budget")
        return None

    def _reason_to_halt(self) -> str | None:
        if self.ws.stop_file.exists():
            return "stopped by the STOP file"
        if self.messages("halt", self.record.id):
            return "stopped by the operator"
        if self.record.task:
            state = self.ws.ledger.tasks.get(self.record.task).state
            if state not in self._states:
                return f"{self.record.task} is now {state}"
        return None
