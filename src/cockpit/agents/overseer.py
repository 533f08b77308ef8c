"""Decides on budgets, thrash, nudges and denied tool calls for one run, in the same way for every adapter."""

import copy
import os
import time
from pathlib import Path

from msgspec.structs import replace

from cockpit.agents import side_effects
from cockpit.agents.brief import Brief, Observer, Progress
from cockpit.agents.journal import Journal
from cockpit.agents.meter import Meter, counted
from cockpit.model.events import AgentEvent, ToolCall, Turn, Usage
from cockpit.model.spend import BudgetName, Shape, Stop
from cockpit.model.text import one_line, trim
from cockpit.rules import budget, thrash

POLL = 0.2
_NUDGES_BEFORE_STOP = 2
_REPORT_EVERY = 2  # seconds between progress reports, unless there is new spend or a nudge


class Overseer:
    def __init__(self, brief: Brief, observer: Observer) -> None:
        self.brief, self._observer = brief, observer
        self.journal = Journal(observer.log, brief.redactor)
        self.progress = Progress()
        self.spent = self.progress.spent
        self.stop: Stop | None = None  # the first reason to end the run
        self.must_kill = False  # the agent sends requests past a budget, so it is killed at once
        self._turns_at_stop = 0
        self._meter = Meter(self.spent)
        self._detector = thrash.Detector()
        self._unsent: list[str] = []
        self._replies = self._requests = self._alarms = 0
        self._last_usage: Usage | None = None
        self._warned = False
        self._started = self._reported_at = time.monotonic()
        self._polled_at = self._started - POLL
        self._reported = copy.deepcopy(self.progress)

    def see(self, event: AgentEvent) -> None:
        if isinstance(event, Usage):
            self.progress.model = one_line(self.journal.clean(event.model or "")) or self.progress.model
            event = self._meter.add(event, self.progress.model or self.brief.model)
            self._requests, self._last_usage = self._requests + 1, event
        event = self.journal.event(event)
        if isinstance(event, Turn):
            self._replies += 1
            self.said(event.text)
            self.spent.cost = self.spent.cost or None  # After a reply, a cost of 0 means unknown.
        self.spent.turns = max(self._replies, self._requests)
        if not self.stop:
            self._watch(event)
        elif self.stop.budget:
            # Kill an agent that replies after a budget stop. If it reports usage, first wait for that reply's usage.
            replies = self._replies - bool(self._requests)
            self.must_kill |= max(replies, self._requests) > self._turns_at_stop

    def said(self, text: str) -> None:
        if text.strip():
            self.progress.last_words = trim(self.journal.clean(text).strip())

    def permit(self, call: ToolCall) -> str | None:
        """Call this before a tool call runs. Returns why it is denied, or None if it may run."""
        reason = self._refusal(call)
        if not reason and self._is_side_effect(call):
            if self.spent.side_effects >= self.brief.caps.side_effects:
                self.run_out("side_effects")
            elif not self.stop:
                self.spent.side_effects += 1
        if reason := (self.stop.detail if self.stop else reason):
            subject = ", ".join(side_effects.edited(call)) or str(call.args.get("command", ""))
            self.journal.note("denied", f"{call.tool} {one_line(self.journal.clean(subject), 200)}: {reason}")
        return reason

    def is_one_too_many(self, call: ToolCall) -> bool:
        return self.spent.side_effects >= self.brief.caps.side_effects and self._is_side_effect(call)

    def ran_unasked(self, call: ToolCall) -> None:
        self.spent.side_effects += self._is_side_effect(call)
        if self.spent.side_effects > self.brief.caps.side_effects:
            self.run_out("side_effects")

    def admit_request(self) -> bool:
        """Returns whether the agent may send another model request. Stops the run if no budget is left for one."""
        self._poll()
        if name := budget.no_room(self.spent, self.brief.caps):
            self.run_out(name)
        return not self.stop

    def request_is_leaving(self, uncounted: Usage | None) -> None:
        """Sets `must_kill` if a request that cannot be delayed is over budget. `uncounted` is usage not in `spent`."""
        spent = self.spent
        if uncounted:
            tokens = counted(uncounted)
            cost = spent.largest_cost * max(1, tokens / (spent.largest_tokens or 1))
            spent = replace(spent, tokens=spent.tokens + tokens, cost=(spent.cost or 0) + cost)
            spent.largest_tokens, spent.largest_cost = max(spent.largest_tokens, tokens), cost
        if name := budget.no_room(spent, self.brief.caps):
            self.run_out(name)
        self.must_kill |= bool(self.stop and self.stop.budget)

    def charge_unreported_reply(self) -> None:
        """Charges the previous usage again if the last reply has none, as when the agent is stopped in a tool call."""
        if self._last_usage and self._replies > self._requests:
            self.journal.note("run", "the last request was not reported; it counts as much as the one before")
            self.spent.estimated = True
            self.see(self._last_usage)

    def stop_if_overdrawn(self) -> None:
        if name := budget.exceeded(self.spent, self.brief.caps):
            self.run_out(name)

    def run_out(self, name: BudgetName) -> None:
        if not self.stop:
            self.stop, self._turns_at_stop = budget.stop(name, self.spent, self.brief.caps), self.spent.turns

    def final_stop(self) -> Stop | None:
        """Returns the run's stop. A budget stop quotes the final spend, which may have grown since the stop."""
        if self.stop and self.stop.budget and self.stop.budget != "seconds":
            return budget.stop(self.stop.budget, self.spent, self.brief.caps)
        return self.stop

    def fail(self, shape: Shape, detail: str, resets: float | None = None) -> None:
        self.stop = self.stop or Stop(shape, one_line(self.journal.clean(detail), 600), resets=resets)

    def messages(self) -> list[str]:
        """Returns the nudges and warnings that the agent has yet to be told, and forgets them."""
        if self.stop:
            return []
        if not self._warned and (warning := budget.warning(self.spent, self.brief.caps)):
            self._warned = True
            self.journal.note("budget", warning)
            self._unsent.append(warning)
        unsent, self._unsent = self._unsent, []
        return unsent

    def tick(self) -> None:
        now = time.monotonic()
        self.spent.seconds = now - self._started
        if self.spent.seconds >= self.brief.caps.seconds:
            self.run_out("seconds")
        if now - self._polled_at >= POLL * 0.9:
            self._poll()
        spend_moved = replace(self.spent, seconds=self._reported.spent.seconds) != self._reported.spent
        was_nudged = self.progress.nudges != self._reported.nudges
        if spend_moved or was_nudged or now - self._reported_at >= _REPORT_EVERY:
            self.report()

    def report(self) -> None:
        self._reported_at = time.monotonic()
        self.spent.seconds = self._reported_at - self._started
        self._reported = copy.deepcopy(self.progress)
        self._observer.progress(self._reported)

    def _poll(self) -> None:
        self._polled_at = time.monotonic()
        if not self.stop and (reason := self._observer.halted()):
            self.fail("interrupted", reason)
        for words in [] if self.stop else self._observer.nudges():
            self._nudge(words)

    def _nudge(self, words: str) -> None:
        self.progress.nudges += 1
        self.journal.note("nudge", words)
        self._unsent.append(words)

    def _watch(self, event: AgentEvent) -> None:
        alarm = self._detector.see(event)
        self.progress.signals = dict(self._detector.signals)
        if alarm is None:
            return
        self._alarms += 1
        self.journal.note("alarm", f"{alarm.signal}: {alarm.evidence}")
        if self._alarms > _NUDGES_BEFORE_STOP:
            self.fail("thrash", f"still stuck after two nudges: {alarm.evidence}")
        else:
            self._nudge(thrash.nudge(alarm))

    def _refusal(self, call: ToolCall) -> str | None:
        root = self.brief.policy.folder.resolve()
        for name in side_effects.edited(call):
            # A path is checked both as it is named and with its links resolved.
            for path in dict.fromkeys((Path(os.path.normpath(root / name)), self._real(name))):
                inside = path.is_relative_to(root) and not self._is_scratch(name)
                if inside and (reason := self._observer.refusal(path.relative_to(root).as_posix())):
                    return reason
        return None

    def _is_side_effect(self, call: ToolCall) -> bool:
        paths = side_effects.edited(call)
        return side_effects.changes_something(call) and not (paths and all(map(self._is_scratch, paths)))

    def _is_scratch(self, name: str) -> bool:
        return self._real(name).is_relative_to(self.brief.tmp.resolve())

    def _real(self, name: str) -> Path:
        return Path(os.path.realpath(self.brief.policy.folder / name[:4096].replace("\0", "")))
