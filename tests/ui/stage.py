"""A workspace at a fixed moment, in which nothing runs, with records that a test writes itself."""

import contextlib
import subprocess

import msgspec

from cockpit.ledger import locks
from cockpit.model import effects
from cockpit.model.clock import day_of
from cockpit.model.records import Decision, Fire, Task
from cockpit.tasks import decisions
from cockpit.workspace.workspace import Workspace
from support.project import OPERATOR

NOW = 1_773_500_400.0  # 14 March 2026, 15:00 UTC
CONFIG = """
agents.default = { kind = "command", command = ["true"] }
metrics.store_reads = { command = "echo 1", better = "lower" }
metrics.examples_pct = { command = "echo 1" }

[budget]
turns = 40
tokens = 200000
time = "10m"
cost = 2.0
side_effects = 30
daily_cost = 10.0
daily_tokens = 2000000
"""


def repository(root, files):
    root.mkdir()
    for name, text in files.items():
        (root / name).write_text(text)
    for words in (["init", "-q", "-b", "main"], ["add", "."], [*OPERATOR, "commit", "-qm", "First"]):
        subprocess.run(["git", *words], cwd=root, check=True)


EFFECTS = {
    "plan": effects.BuildPlan("p1"),
    "ship": effects.Ship("c1"),
    "bypass": effects.GrantBypass("c1", "size"),
    "budget": effects.AllowRuns(4),
    "question": effects.TakeProposal(),
    "blocker": effects.TryAgain(),
    "table": effects.ApplyRows("analyst"),
}


class Stage:
    def __init__(self, root, config=CONFIG):
        repository(root, {"cockpit.toml": config})
        self.root, self.now = root, NOW
        self.ws = Workspace(root, self.clock)
        self.ledger = self.ws.ledger
        self._held = contextlib.ExitStack()

    def clock(self):
        return self.now

    def task(self, title, state="queued", **fields):
        rank = self.ledger.tasks.count()
        return self.ledger.tasks.add(Task(title, title, state, rank=rank, **fields))

    def ask(self, title, kind="question", **fields):
        effect = EFFECTS[kind] if fields.get("task") or kind == "table" else effects.LiftStall("builds")
        return decisions.ask(
            self.ws, Decision(kind, title, **{"proposal": "Go on.", "effect": effect, **fields})
        )

    def statuses(self):
        return [decision.status for decision in self.ledger.decisions.where()]

    def fire(self, loop="implementer", events=(), *, ago=60, running=False, **fields):
        at = self.now - ago
        over = {} if running else {"ended": at + 30, "verdict": "convergent"}
        fire = self.ledger.fires.add(Fire(loop, 0, day_of(at), at=at, **{"stage": "build", **over, **fields}))
        self.log(fire, *events)
        if running:
            for lock in (self.ws.lease(loop), locks.of_fire(self.ws.state_dir, fire)):
                self._held.enter_context(locks.hold(lock))
        return fire

    def log(self, fire, *events):
        path = self.ws.log_path(fire.id)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.writelines(
                one if isinstance(one, bytes) else msgspec.json.encode(one) + b"\n" for one in events
            )
        return path

    def supervise(self):
        self._held.enter_context(locks.hold(self.ws.lock("supervisor")))

    def close(self):
        self._held.close()
        self.ws.close()
