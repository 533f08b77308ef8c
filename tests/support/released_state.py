"""Loads what the released cockpit stored, from tests/fixtures/format-1. Its README lists what that holds.

This module knows where that release kept its files, and nothing of where a later one keeps them.
"""

import base64
import gzip
import hashlib
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from support.fake_github import Bare, FakeGitHub
from support.project import Project

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1"
MADE = json.loads((FIXTURE / "made.json").read_text())
PROJECTS = ("inbox", "stops", "states", "proven", "hub", "pulls")
DAY = 86400
PRINTED_AFTER = 900  # the seconds between the state's last change and the release's printing it


class ReleasedState:
    """Puts the projects under `root`, with their times moved so that the state is `age` seconds old."""

    def __init__(self, root, monkeypatch):
        self.root, self.age, self.github = root.resolve(), PRINTED_AFTER, None
        self._monkeypatch, self._loaded = monkeypatch, {}
        self._now = int(time.time())
        self.agent = self.root / "agent"
        self.agent.mkdir()
        monkeypatch.setenv("SCRIPTED_AGENT", shutil.copy(FIXTURE / "agent.sh", self.agent))
        # These take the place of the desktop, and keep what it would have been told.
        self.notifications, programs = self.root / "notifications", self.root / "bin"
        programs.mkdir()
        for name in ("notify-send", "osascript"):
            (programs / name).write_text(f'#!/bin/sh\necho "$@" >>"{self.notifications}"\n')
            (programs / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")

    def load(self, name):
        if name == "pulls" and not shutil.which("gh"):
            pytest.skip("gh is not installed")
        # A hub and its project point at each other, so neither is loaded alone.
        for one in ("hub", "proven") if name in ("hub", "proven") else (name,):
            if one not in self._loaded:
                self._loaded[one] = self._restore(one)
        return self._loaded[name]

    def printed(self, name):
        """What the release printed with `--json`, by command."""
        text = gzip.decompress((FIXTURE / name / "printed.json.gz").read_bytes()).decode()
        text = re.sub(r'(?<="at":")[^"]+', self._moved_stamp, text)
        return json.loads(self._filled(text, name))

    def close(self):
        for project in self._loaded.values():
            project.close()
        if self.github:
            self.github.close()

    def _restore(self, name):
        stored, project = FIXTURE / name, ReleasedProject(self, name)
        project.root.mkdir()
        project.git("init", "-q", "--initial-branch=main")
        _import_history(project.root, stored / "repository.fast-export")
        project.git("reset", "-q", "--hard")
        if (stored / "remote.fast-export").exists():
            project.remote = Bare(self.root / f"{name}.git")
            _import_history(project.remote.path, stored / "remote.fast-export")
        state = project.root / ".git" / "cockpit"
        state.mkdir(mode=0o700)
        for path, content in json.loads((stored / "files.json").read_text()).items():
            self._write(Path(self._filled(path, name)), content, name)
        with closing(sqlite3.connect(state / "ledger.db")) as db:
            db.executescript(self._filled((stored / "ledger.sql").read_text(), name))
            db.execute("PRAGMA journal_mode = WAL")
        if name == "pulls":
            self._start_github(project.remote)
        return project

    def _write(self, path, content, name):
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.mkdir()
        elif isinstance(content, dict):
            path.write_bytes(base64.b64decode(content["base64"]))
        else:
            path.write_text(self._filled(content, name))

    def _start_github(self, remote):
        self.github = FakeGitHub(remote)
        for part, stored in json.loads((FIXTURE / "github.json").read_text()).items():
            # JSON has made text of the numbers of pull requests and issues. Check runs go by their commit.
            found = stored if part == "runs" else {int(number): one for number, one in stored.items()}
            setattr(self.github, part, found)
        for variable, value in self.github.env.items():
            self._monkeypatch.setenv(variable, value)

    def work_dir(self, name):
        """Where the release kept a project's worktrees."""
        digest = hashlib.sha256(bytes(self.root / name / ".git")).hexdigest()
        return Path.home().resolve() / ".local" / "state" / "cockpit" / f"{name}-{digest[:8]}"

    def _moved_stamp(self, match):
        """The matrix prints its times as text, in the local time zone."""
        moment = datetime.fromisoformat(match[0]).timestamp() - MADE["at"] + self._now - self.age
        return datetime.fromtimestamp(moment).astimezone().isoformat()

    def _filled(self, text, name):
        then = self._now - self.age

        def moved(match):
            is_time = abs(int(match[0]) - MADE["at"]) < 2 * DAY
            return str(int(match[0]) - MADE["at"] + then) if is_time else match[0]

        text = re.sub(r"(?<![\w.])\d{10}(?=\.\d)", moved, text)
        # A day is moved where it is a value or part of a key. In prose it stays, since prose is hashed.
        day = time.strftime("%Y-%m-%d", time.localtime(then))
        text = re.sub(rf'(?<=[":]){MADE["day"]}(?=[":])', day, text)
        return text.replace("{{root}}", str(self.root)).replace("{{work}}", str(self.work_dir(name)))


def _import_history(repository, export):
    """Commits that no ref held are carried by refs of their own, which go once they are imported."""

    def git(*args, input=b""):
        return subprocess.run(["git", *args], cwd=repository, input=input, capture_output=True, check=True)

    git("fast-import", "--quiet", input=export.read_bytes())
    carriers = git("for-each-ref", "--format=delete %(refname)", "refs/unreachable").stdout
    git("update-ref", "--stdin", input=carriers)


class ReleasedProject:
    """A loaded project. It is reached only through cockpit's commands, git and files."""

    cli, json, git, tip = Project.cli, Project.json, Project.git, Project.tip
    spawn, run = Project.spawn, Project.run
    trunk, remote = "main", None

    def __init__(self, state, name):
        self.root, self._state, self._children = state.root / name, state, []

    def task(self, id):
        return self.json("task", "show", id)

    def states(self):
        return {task["id"]: task["state"] for task in self.json("task", "list")}

    def waiting(self, id):
        return next(task["waiting"] for task in self.json("task", "list") if task["id"] == id)

    def open_decisions(self):
        return [decision["id"] for decision in self.json("inbox")]

    def released_hash(self, id):
        return self._state.printed(self.root.name)[f"inbox {id}"]["hash"]

    def approve(self, id, *options):
        """Approves a decision of the release, with the hash that the release showed."""
        return self.cli("approve", id, "--hash", self.released_hash(id), *options).out.strip()

    def answer(self, id, text):
        return self.cli("answer", id, text, "--hash", self.released_hash(id)).out.strip()

    def fire(self, *loops):
        """Fires each loop in turn, in this process, whose handlers of signals the command replaces."""
        caught = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP)
        handlers = {number: signal.getsignal(number) for number in caught}
        try:
            return "".join(self.cli("fire", loop).out for loop in loops)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def ship(self, *ids):
        """Fires the loops, and approves each plan and ship of these tasks, until all of them have shipped."""
        story = ""
        for _ in range(8 * len(ids)):
            for decision in self.json("inbox"):
                if decision["task"] in ids and decision["kind"] in ("plan", "ship"):
                    self.cli("approve", decision["id"], "--hash", decision["hash"])
            states = {state for id, state in self.states().items() if id in ids}
            if states == {"shipped"}:
                return
            story += self.fire("reviewer" if states & {"review", "ship-review", "landed"} else "implementer")
        raise AssertionError(f"not all of {ids} have shipped:\n{story}")

    def prompt(self, role, task):
        """The latest prompt that this role was given for the task."""
        return (self._state.agent / f"{self.root.name}.{role}.{task}.prompt").read_text()

    def runs_since_release(self):
        """Each role and task for which the agent has been started, such as `builder.t4`."""
        prompts = self._state.agent.glob(f"{self.root.name}.*.prompt")
        return {path.stem.partition(".")[2] for path in prompts}

    def close(self):
        for child in self._children:
            child.kill()
            child.communicate()
