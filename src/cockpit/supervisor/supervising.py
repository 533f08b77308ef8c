"""The supervisor starts the fires that are due. It owns none of them, so its death harms none."""

import math
import signal
import sqlite3
import subprocess
import time
from collections.abc import Callable

from cockpit import loops
from cockpit.ledger import locks
from cockpit.model.errors import Refused
from cockpit.model.records import Fire
from cockpit.model.text import duration
from cockpit.supervisor import recovery, timetable
from cockpit.supervisor.launch import cockpit_command
from cockpit.tasks import controls
from cockpit.tasks.budget import spending
from cockpit.workspace import trunk
from cockpit.workspace.workspace import Workspace

TICK = 0.2  # seconds between glances at the ledger
LOOK = 5.0  # and between looks at what the ledger cannot tell: the trunk and the checkout
JUMP = 60.0  # seconds by which the clock may drift without remark
GIVE_UP = 3  # failed fires of one loop in a row that end `--until-idle`


class Supervisor:
    def __init__(
        self, ws: Workspace, report: Callable[[Fire | str], None], signalled: Callable[[], str | None]
    ) -> None:
        self.ws, self._report, self._signalled = ws, report, signalled
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._failed: dict[str, int] = {}  # fires that died before they could record anything
        self._not_before: dict[str, float] = {}
        self._unreported = {fire.id for fire in ws.ledger.fires.running()}
        self._seen = ws.ledger.fires.highest_number()
        self._problem = ""
        self._doing: dict[str, str] = {}
        self._recovered = False
        self._clocks_apart = ws.clock() - time.monotonic()

    def run(self, *, until_idle: bool) -> None:
        with locks.attempt(self.ws.lock("supervisor"), patience=0.5) as taken:
            if not taken:
                raise Refused("a supervisor is already running here; `cockpit` attaches to it")
            controls.set_leaving(self.ws, False)
            self.ws.running = True
            fired: set[str] | None = set() if until_idle else None
            while not self._told_to_leave():
                before = {busy: self._news(busy) for busy in (True, False)}
                if not self._look(fired) and until_idle:
                    return
                self._wait(before)
            self._end_fires()

    def _told_to_leave(self) -> bool:
        return bool(self._signalled() or controls.is_leaving(self.ws) or not self.ws.state_dir.exists())

    def _look(self, fired: set[str] | None) -> bool:
        """Whether anything is running or about to. With `fired`, a cadence counts only once."""
        try:
            busy = self._tend()
            due = [name for name in timetable.due(self.ws) if name not in self._children]
            if fired is not None:
                due = self._until_idle(due, fired, busy)
            for name in due:
                if time.monotonic() >= self._not_before.get(name, 0):
                    self._start(name)
        except (Refused, OSError, sqlite3.OperationalError) as error:
            if fired is not None:
                raise
            self._say(f"{error} (the supervisor keeps trying)")
            return True
        self._say(
            self.ws.config_problem and f"{self.ws.config_problem} (the last good config stays in force)"
        )
        waits = timetable.retry_at(self.ws) is not None and not self.ws.stop_file.exists()
        return bool(busy or due or waits)

    def _tend(self) -> bool:
        for name, child in list(self._children.items()):
            if child.poll() is not None:
                del self._children[name]
                self._failed[name] = self._failed.get(name, 0) + 1 if child.returncode else 0
                self._not_before[name] = time.monotonic() + min(2 ** max(self._failed[name] - 2, 0) - 1, 300)
        self._notice_jump()
        self.ws.reload()
        self.ws.remember_config()
        recovery.require_space(self.ws)
        if not self._recovered or recovery.dead_fires(self.ws) or trunk.unfinished(self.ws):
            recovery.recover(self.ws)
            self._recovered = True
        spending.offer_raise(self.ws)
        for fire in self.ws.ledger.fires.where(after=self._seen):
            self._seen = int(fire.id[1:])
            self._unreported.add(fire.id)
        for fire in sorted(map(self.ws.ledger.fires.get, self._unreported), key=lambda fire: fire.ended or 0):
            if fire.ended is not None:
                self._unreported.remove(fire.id)
                self._doing.pop(fire.id, None)
                self._report(fire)
            elif fire.doing and fire.doing != self._doing.get(fire.id):
                self._doing[fire.id] = fire.doing
                self._report(fire)
        return bool(self._children or self._unreported)

    def _notice_jump(self) -> None:
        before, self._clocks_apart = self._clocks_apart, self.ws.clock() - time.monotonic()
        if abs(jump := self._clocks_apart - before) > JUMP:
            what = "the machine slept, or its clock went forward," if jump > 0 else "the clock went back"
            self._report(f"{what} by {duration(abs(jump))}; each loop that is due fires once")

    def _until_idle(self, due: list[str], fired: set[str], busy: bool) -> list[str]:
        if stuck := next((name for name in due if self._failed.get(name, 0) >= GIVE_UP), None):
            raise Refused(f"the {stuck} failed {GIVE_UP} times in a row; `cockpit fire {stuck}` shows why")
        workers = [name for name in due if name in timetable.WORKERS]
        workers = [name for name in workers if name not in fired or loops.find(name).has_work(self.ws, name)]
        # The other loops look at the trunk once the work on it is done.
        chosen = workers if workers or busy else [name for name in due if name not in fired][:1]
        fired.update(chosen)
        return chosen

    def _start(self, name: str) -> None:
        argv = [*cockpit_command(self.ws), "fire", name, "--supervised"]
        self._children[name] = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, cwd="/", start_new_session=True
        )

    def _wait(self, before: dict[bool, object]) -> None:
        """Until the ledger changes, a fire ends, a cadence falls due, or it is time to look around."""
        ws, busy = self.ws, bool(self._children or self._unreported)
        moment = min(timetable.next_change(ws), timetable.retry_at(ws) or math.inf)
        patience = 1 if busy or any(self._failed.values()) else LOOK
        deadline = time.monotonic() + min(patience, moment - ws.clock())
        while time.monotonic() < deadline and not self._signalled() and self._news(busy) == before[busy]:
            if any(child.poll() is not None for child in self._children.values()):
                return
            time.sleep(TICK / 4 if self._children else TICK)

    def _news(self, busy: bool) -> object:
        """A running fire writes its progress many times a second, so then only a task's move is news."""
        ledger = self.ws.ledger
        written = ledger.moves.highest_number() if busy else ledger.version()
        return written, self.ws.stop_file.exists()

    def _end_fires(self) -> None:
        """Each ends its run through the agent's protocol and saves the work."""
        for child in self._children.values():
            child.send_signal(signal.SIGTERM)
        controls.halt_fires(self.ws)
        while self._tend():
            time.sleep(TICK / 4)

    def _say(self, problem: str) -> None:
        if problem and problem != self._problem:
            self._report(problem)
        self._problem = problem
