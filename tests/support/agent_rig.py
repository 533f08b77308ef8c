"""A scratch home, repository, worktree and box in which to call `run`, and an observer that keeps all."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import msgspec

from cockpit.agents import login, registry
from cockpit.agents.brief import Brief, Ending, Observer, Progress
from cockpit.agents.run import run
from cockpit.config.schema import Agent
from cockpit.model.events import Event, Note
from cockpit.model.spend import Caps
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import worktree
from cockpit.workspace.worktrees.changed_files import ChangedFiles
from support.real_agents import RealAgent

ROOMY = {"turns": 100, "tokens": 10**7, "seconds": 180, "cost": 100, "side_effects": 100}


@dataclass
class Watcher(Observer):
    events: list[Event] = field(default_factory=list)
    states: list[Progress] = field(default_factory=list)

    def log(self, event):
        self.events.append(event)

    def progress(self, state):
        self.states.append(state)

    def refusal(self, path):
        return "that path is protected" if path.startswith("protected/") else None

    def refused(self, refusal, *, did_harm):
        self.events.append(Note(topic="network", text=str(refusal)))

    def nudges(self):
        return []

    def halted(self):
        return None

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def notes(self, topic):
        return [note.text for note in self.of(Note) if note.topic == topic]

    @property
    def logged(self) -> str:
        return msgspec.json.encode(self.events).decode()


@dataclass
class Rig:
    home: Path
    ws: Workspace
    tree: worktree.Worktree
    watcher: Watcher = field(default_factory=Watcher)

    def prepare(self, real: RealAgent) -> None:
        os.environ["PATH"] = f"{real.path_entry}:{os.environ['PATH']}"
        put(self.home, real.home_files)

    def brief(self, config: dict, prompt: str = "Do the task.", **caps) -> Brief:
        agent, tree = msgspec.convert(config, Agent), self.tree
        model, limits = registry.model_name(agent, "small"), Caps(**ROOMY | caps)
        return Brief(
            agent, "builder", "task-1", prompt, model, "medium", limits,
            tree.box, tree.policy, tree.tmp, tree.inputs, self.ws.redactor, ChangedFiles(tree).since_last_call,
        )  # fmt: skip

    def run(self, config: dict, prompt: str = "Do the task.", **caps) -> Ending:
        return run(self.brief(config, prompt, **caps), self.watcher)

    def check_login(self, config: dict):
        agent = msgspec.convert(config, Agent)
        return login.check(agent, self.tree.policy, self.tree.tmp, self.tree.inputs, self.tree.box)


def put(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@contextmanager
def rigged(folder: Path, config: str = "") -> Iterator[Rig]:
    """Nothing of the real environment is left while it is open."""
    home, repo = folder / "home", folder / "repo"
    home.mkdir()
    put(repo, {"cockpit.toml": config, "a.txt": "hello\n", "protected/rules.txt": "keep\n"})
    kept = {name: os.environ[name] for name in ["COCKPIT_TEST_TOOLS"] if name in os.environ}
    env = {**kept, "HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    with mock.patch.dict(os.environ, env, clear=True):
        git = ["git", "-C", str(repo), "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *words], check=True)
        ws = Workspace(repo)
        with worktree.checkout(ws, ws.tip(), "agents") as tree:
            tree.tmp.mkdir(exist_ok=True)
            yield Rig(home, ws, tree)
        ws.close()
