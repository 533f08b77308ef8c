"""Any program as an agent: the prompt on stdin, optional events on stdout, the result in a file."""

import json
import re
import time

import msgspec

from cockpit.agents import mcp, printed
from cockpit.agents.abilities import Abilities
from cockpit.agents.adapter import Adapter, last_line
from cockpit.agents.brief import RESULT_FILE
from cockpit.agents.overseer import POLL
from cockpit.model.errors import BadInput
from cockpit.model.events import ToolCall
from cockpit.workspace.watch import Watch

LINGER = 10.0  # seconds of silence after which a program that has written its result counts as finished
_FLAWS_NOTED = 20
_MAYBE_EVENT = re.compile(rb'^[ \t]*\{.*"(?:turn|tool_call|tool_result|usage)".*', re.MULTILINE)


class Command(Adapter):
    abilities = Abilities(
        title="`command`",
        turns="after",
        tokens="after",
        money="after",
        side_effects="after",
        cost="optional",
        nudge="file",
        caveats=("Side effects and thrash are seen only in the events that it prints.",),
        without_gateway=("Only time is enforced on a program that prints no events.",),
    )
    grace = 0

    _result: bytes | None = None
    _busy_at = _result_read_at = 0.0
    _flaws = 0

    def begin(self) -> None:
        # A file on a worker cannot be watched. Until a watch begins, it reports a change whenever it is asked.
        self._watch = Watch(
            self.brief.tmp / RESULT_FILE, delay=2 * self.brief.caps.seconds if self.brief.box.worker else 1
        )
        self.overseer.spent.cost = None
        if servers := self.brief.servers:
            self.brief.box.put(
                self.brief.inputs / "mcp.json", mcp.as_json(servers, self.secret_names()).encode()
            )
        self.process.send(self.brief.prompt.encode(errors="replace"))
        self.process.send(None)

    def read(self, lines: bytes) -> None:
        self._busy_at = time.monotonic()
        done = 0
        for found in _MAYBE_EVENT.finditer(lines) if b"{" in lines else ():
            event, flaw = printed.decode(found[0])
            if event is None and not flaw:
                continue
            self._plain(lines[done : found.start()])
            done = found.start() if event is None else found.end()
            if flaw:
                self._note_flaw(flaw)
            if event is None:
                continue
            self.overseer.see(msgspec.structs.replace(event, at=0))  # The log adds the time itself.
            if isinstance(event, ToolCall):
                self.overseer.ran_unasked(event)
            self.overseer.stop_if_overdrawn()
        self._plain(lines[done:])

    def read_errors(self, lines: bytes) -> None:
        self._busy_at = time.monotonic()
        super().read_errors(lines)

    def tick(self) -> None:
        if messages := self.overseer.messages():
            lines = "".join(" ".join(message.split()) + "\n" for message in messages)
            self.brief.box.put(self.brief.nudges_file, lines.encode(errors="replace"), append=True)
        now = time.monotonic()
        if now - self._result_read_at >= POLL and self._watch.may_have_changed():
            self._result_read_at = now
            if (result := self._read_result()) != self._result:
                self._result, self._busy_at = result, now
        stop = self.overseer.stop
        # A program that has written its result and not exited counts as finished, even if its time then runs out.
        patience = LINGER if not stop else 1 if stop.budget == "seconds" else float("inf")
        if self._result and now - self._busy_at >= patience:
            self.finished = self.over = _is_json(self._result)

    def after_exit(self) -> None:
        self._watch.close()

    def exited(self, status: int) -> None:
        if status == 0:
            self.finished = True
        else:
            said = self.last_error or self.overseer.progress.last_words
            self.fail("crash", f"the agent ended with exit status {status}{': ' if said else ''}{said}")

    def _note_flaw(self, flaw: str) -> None:
        self._flaws += 1
        if self._flaws <= _FLAWS_NOTED:
            last = "; no more of these are noted" if self._flaws == _FLAWS_NOTED else ""
            self.overseer.journal.note("run", f"{flaw}, so the budgets may miss it{last}")

    def _plain(self, lines: bytes) -> None:
        self.overseer.journal.output(lines)
        self.overseer.said(last_line(lines))

    def _read_result(self) -> bytes | None:
        try:
            return self.brief.read_result()
        except BadInput:
            return None


def _is_json(data: bytes) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True
