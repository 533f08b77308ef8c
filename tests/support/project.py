"""A real repository with a tiny product, and a `command` agent that runs the shell that a test gives it."""

import contextlib
import functools
import io
import json
import os
import shlex
import subprocess
import sys
import time
import tomllib
from typing import NamedTuple
from unittest import mock

import psutil
import pytest
import tomli_w

from cockpit import cli, loops
from cockpit.supervisor import firing, timetable
from cockpit.tasks import controls
from cockpit.workspace.workspace import Workspace

COCKPIT = [sys.executable, "-P", "-m", "cockpit"]
OPERATOR = [
    "-c",
    "user.name=Operator",
    "-c",
    "user.email=operator@example.com",
    "-c",
    "maintenance.auto=false",
]

FILES = {
    "greeting.txt": "hello\n",
    "tests/test_greeting.sh": "grep -q hello greeting.txt\n",
    "README.md": "A greeting.\n",
}
CONFIG = {
    "checks": {
        "tests": 'for test in tests/test_*.sh; do sh "$test" || { echo "$test failed"; exit 1; }; done'
    },
    "loops": {"analyst": {"enabled": False}},
}
CONTRACT = {
    "objective": "Add the feature",
    "verify": [{"name": "feature", "command": "sh tests/test_feature.sh"}],
}
ACCEPTANCE = "grep -q done feature.txt\n"

AGENT = """
shared=${0%/*}
number=1
until [ ! -e "$shared/$COCKPIT_ROLE.$number" ] && mkdir "$shared/$COCKPIT_ROLE.$number" 2>/dev/null; do
    number=$((number + 1))
done
cat >"$shared/$COCKPIT_ROLE.$number/prompt"
prompt="$shared/$COCKPIT_ROLE.$number/prompt"
script="$shared/$COCKPIT_ROLE.$number.sh"
[ -e "$script" ] || script="$shared/$COCKPIT_ROLE.sh"
. "$script"
"""


def result(**fields):
    """Shell that hands back a result."""
    return f'printf %s {shlex.quote(json.dumps(fields))} >"$COCKPIT_RESULT"\n'


def event(type, **fields):
    """Shell that prints an event."""
    return f"printf '%s\\n' {shlex.quote(json.dumps({'type': type, **fields}))}\n"


def write(path, text):
    folder = shlex.quote(os.path.dirname(path) or ".")
    return f"[ -d {folder} ] || mkdir -p {folder}; printf %s {shlex.quote(text)} >{shlex.quote(path)}\n"


PLAN = write("tests/test_feature.sh", ACCEPTANCE) + result(**CONTRACT)
BUILD = write("feature.txt", "done\n")
ACCEPT = result(verdict="ACCEPT")


def reject(why="it breaks on an empty line", **more):
    return result(verdict="REJECT", reproduction=[why], **more)


def wait_for(condition, what="the condition", timeout=90):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return found


@functools.cache
def box_works():
    try:
        argv = ["bwrap", "--ro-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "true"]
        return subprocess.run(argv, capture_output=True).returncode == 0
    except OSError:
        return False


needs_box = pytest.mark.skipif(not box_works(), reason="bubblewrap is missing, or cannot make a box here")


class Clock:
    """The real time, plus whatever a test has added."""

    def __init__(self):
        self.offset = 0.0

    def __call__(self):
        return time.time() + self.offset


class Done(NamedTuple):
    status: int
    out: str
    err: str


def _merged(base, over):
    both = {
        key: _merged(base[key], value)
        for key, value in over.items()
        if isinstance(base.get(key), dict) and value
    }
    return {**base, **over, **both}


class Project:
    """`shared` is a folder that agents and checks can write, and that they see as $SHARED."""

    def __init__(self, root, config="", *, files=None, trunk="main", init=()):
        self.root, self.trunk, self.clock = root, trunk, Clock()
        self.shared = root.with_name(f"{root.name}-shared")
        self.shared.mkdir(parents=True)
        (self.shared / "agent.sh").write_text(AGENT)
        self.script(planner=PLAN, builder=BUILD, evaluator=ACCEPT)
        self._children = []
        root.mkdir(parents=True)
        self.git("init", "-q", f"--initial-branch={trunk}", *init)
        self.commit({**FILES, **(files or {}), "cockpit.toml": self.config_text(config)})
        self.ws = Workspace(root, self.clock)

    def config_text(self, config=""):
        agent = {"kind": "command", "command": ["sh", str(self.shared / "agent.sh")]}
        base = {
            **CONFIG,
            "agents": {"default": agent},
            "box": {"enabled": box_works(), "write": [str(self.shared)]},
        }
        own = (
            tomllib.loads(config.replace("$SHARED", str(self.shared))) if isinstance(config, str) else config
        )
        return tomli_w.dumps(_merged(base, own))

    def configure(self, config):
        self.commit({"cockpit.toml": self.config_text(config)})

    def script(self, **roles):
        """Each role's shell, or a list of them: one a run from now on, with the last repeating."""
        for role, scripts in roles.items():
            scripts = [scripts] if isinstance(scripts, str) else scripts
            texts = [f"SHARED={shlex.quote(str(self.shared))}\n{script}" for script in scripts]
            for old in self.shared.glob(f"{role}.*.sh"):
                old.unlink()
            for number, text in enumerate(texts, len(self.prompts(role)) + 1):
                (self.shared / f"{role}.{number}.sh").write_text(text)
            (self.shared / f"{role}.sh").write_text(texts[-1])

    def prompts(self, role):
        paths = sorted(self.shared.glob(f"{role}.*/prompt"), key=lambda path: int(path.parent.suffix[1:]))
        return [path.read_text() for path in paths]

    def git(self, *args):
        done = subprocess.run(["git", *OPERATOR, *args], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="The operator's commit"):
        """A value of None deletes the file."""
        for path, text in files.items():
            if text is None:
                (self.root / path).unlink()
            else:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).write_text(text)
        self.git("add", "--all", "--", *files)
        self.git("commit", "-q", "-m", message, "--", *files)
        return self.git("rev-parse", "HEAD")

    @property
    def tip(self):
        return self.git("rev-parse", self.trunk)

    def on_trunk(self, path):
        return self.ws.git.text(self.tip, path)

    def cli(self, *args, status=0):
        """A command, run in this process."""
        out, err, code = io.StringIO(), io.StringIO(), 0
        argv = ["cockpit", "-C", str(self.root), *map(str, args)]
        with mock.patch("sys.argv", argv), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                cli.main()
            except SystemExit as exit:
                code = int(exit.code or 0)
        assert status is None or code == status, (code, out.getvalue(), err.getvalue())
        return Done(code, out.getvalue(), err.getvalue())

    def spawn(self, *args):
        """A command, as a process of its own."""
        argv = [*COCKPIT, "-C", str(self.root), *args]
        self._children.append(
            subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        )
        return self._children[-1]

    def run(self, *args):
        child = self.spawn(*args)
        out, err = child.communicate(timeout=240)
        return Done(child.returncode, out, err)

    def json(self, *args):
        return json.loads(self.cli(*args, "--json").out)

    def add(self, text="Add the feature", *options):
        return self.cli("task", "add", text, *options).out.strip()

    def add_contract(self, name="feature", *options, **keys):
        """A ready contract that is met once NAME.txt holds `done`."""
        test = f"tests/test_{name}.sh"
        contract = {"objective": f"Add {name}", "verify": [{"name": name, "command": f"sh {test}"}]}
        path = self.shared / f"{name}.toml"
        path.write_text(tomli_w.dumps({**contract, "files": {test: f"grep -q done {name}.txt\n"}, **keys}))
        return self.cli("task", "add", "--contract", path, *options).out.strip()

    def task(self, id="t1"):
        return self.ws.ledger.tasks.get(id)

    def state(self, id="t1"):
        return self.task(id).state

    def inbox(self):
        return self.ws.ledger.decisions.where(status="open")

    def decision(self, kind):
        """The only one that waits."""
        assert [decision.kind for decision in self.inbox()] == [kind], (self.inbox(), self.story())
        return self.inbox()[0]

    def approve(self, kind, *options):
        """Approve every waiting decision of this kind."""
        waiting = [decision for decision in self.inbox() if decision.kind == kind]
        assert waiting, (self.inbox(), self.story())
        for decision in waiting:
            self.cli("approve", decision.id, "--hash", decision.hash, *options)

    def fires(self, stage=None):
        return [fire for fire in self.ws.ledger.fires.where() if stage in (None, fire.stage)]

    def story(self):
        return "\n".join(
            f"{f.id} {f.loop} {f.stage} {f.task} {f.verdict} {f.stop}: {f.reason}" for f in self.fires()
        )

    def fire(self, loop, requested=False):
        """One fire, in this process."""
        self.ws.reload()
        fire = firing.fire(self.ws, loop, requested=requested)
        assert "cockpit failed" not in fire.reason, self.ws.log_path(fire.id).read_text()
        return fire

    def due(self):
        """The loops of which the supervisor would start a fire now."""
        return list(dict.fromkeys(job.loop for job in timetable.due(self.ws)))

    def settle(self):
        """Fire the reviewer and the implementer, in this process, until neither has work."""
        for _ in range(100):
            self.ws.reload()
            busy = [name for name in ("reviewer", "implementer") if loops.find(name).has_work(self.ws, name)]
            if not busy or controls.paused(self.ws):
                return
            self.fire(busy[0])
        raise AssertionError(f"the loops never came to rest:\n{self.story()}")

    def build(self, *options):
        """Plan what is queued, approve it, and go as far as the loops can."""
        self.settle()
        self.approve("plan", *options)
        self.settle()

    def ship(self):
        self.build()
        self.approve("ship")
        self.settle()

    def processes(self):
        """Every live process whose arguments or folder lie in this project."""
        marks, found = (str(self.root), str(self.ws.work_dir)), []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                text = " ".join([*process.cmdline(), process.cwd()])
                if process.pid != os.getpid() and any(mark in text for mark in marks):
                    found.append(process)
        return found

    def close(self):
        started = (
            {fire.pid for fire in self.fires() if fire.ended is None} if self.ws.state_dir.exists() else set()
        )
        for child in self._children:
            child.kill()
        for process in self.processes() if self._children or started else ():
            with contextlib.suppress(psutil.Error):
                process.kill()
        for child in self._children:
            child.communicate()
        self.ws.close()
