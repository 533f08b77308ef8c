"""Lets one box run a command in another, so that the tester can use a product whose source it cannot read."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from cockpit.box import untrusted
from cockpit.box.policy import Policy
from cockpit.box.process import Ran, as_argv, run
from cockpit.config.schema import Command
from cockpit.model import limits
from cockpit.model.errors import Refused
from cockpit.workspace.worktrees.worktree import Worktree

TIMEOUT = 120

# Calls go in a folder that the caller can write; answers come back in one that it can only read.
_PROGRAM = """#!/bin/sh
call=$(mktemp -d {calls}/call.XXXXXXXX) || exit 125
for word in "$@"; do printf '%s\\0' "$word"; done >"$call/words"
if [ -f /dev/stdin ] || [ -p /dev/stdin ]; then cat; fi >"$call/input"
: >"$call/ready"
answer={answers}/$(basename "$call")
until [ -e "$answer.status" ]; do sleep 0.05; done
cat "$answer.out"; cat "$answer.err" >&2
exit "$(cat "$answer.status")"
"""


@contextmanager
def serving(source: Worktree, command: Command, env: dict[str, str], room: Worktree) -> Iterator[Path]:
    """Yields a program for `room`'s box that runs `command` in `source`'s."""
    answers, program = room.inputs / "answers", room.inputs / "product"
    answers.mkdir(parents=True)
    room.tmp.mkdir(exist_ok=True)
    program.write_text(_PROGRAM.format(calls=shlex.quote(str(room.tmp)), answers=shlex.quote(str(answers))))
    program.chmod(0o755)
    policy, over = source.policy.allowing("write", [room.path]).with_env(env), Event()

    def serve() -> None:
        while not over.wait(0.05):
            for ready in room.tmp.glob("call.*/ready"):
                answer = answers / ready.parent.name
                if not Path(f"{answer}.status").exists():
                    _answer(policy, command, room.tmp, answer, over)

    server = Thread(target=serve, daemon=True)
    server.start()
    try:
        yield program
    finally:
        over.set()
        server.join()


def _answer(policy: Policy, command: Command, calls: Path, answer: Path, over: Event) -> None:
    def pulse() -> None:
        if over.is_set():
            raise Refused("the caller has gone")

    ran = Ran(None, "", "", "", 0)
    with suppress(Refused, OSError):
        words, given = (
            untrusted.read(calls, f"{answer.name}/{name}", limits.RESULT) or b""
            for name in ("words", "input")
        )
        ran = run(policy, as_argv(command, *map(os.fsdecode, words.split(b"\0")[:-1])), TIMEOUT, pulse, given)
    Path(f"{answer}.out").write_text(ran.stdout, "utf-8")
    Path(f"{answer}.err").write_text(ran.stderr, "utf-8")
    Path(f"{answer}.draft").write_text(str(124 if ran.status is None else ran.status))
    Path(f"{answer}.draft").replace(f"{answer}.status")
