"""Lets one box run a command in another, so that the tester can use a product whose source it cannot read."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

from cockpit.box.output import Ran
from cockpit.config.schema import Command, as_argv
from cockpit.model import limits
from cockpit.model.errors import Refused
from cockpit.workspace.watch import Watch
from cockpit.workspace.worktrees.worktree import Worktree

TIMEOUT = 120

# The caller's box runs this. It writes its request in a writable folder, and reads the result from a read-only one.
_PROGRAM = """#!/bin/sh
call=$(mktemp -d {calls}/call.XXXXXXXX) || exit 125
for word in "$@"; do printf '%s\\0' "$word"; done >"$call/words"
if [ -f /dev/stdin ] || [ -p /dev/stdin ]; then cat; fi >"$call/input"
: >"$call.ready"
answer={answers}/$(basename "$call")
until [ -e "$answer.status" ]; do sleep 0.05; done
cat "$answer.out"; cat "$answer.err" >&2
exit "$(cat "$answer.status")"
"""


@contextmanager
def serving(source: Worktree, command: Command, env: dict[str, str], caller: Worktree) -> Iterator[Path]:
    """Yields a program for the box of `caller` that runs `command` in the box of `source`."""
    answers, program = caller.inputs / "answers", caller.inputs / "product"
    script = _PROGRAM.format(calls=shlex.quote(str(caller.tmp)), answers=shlex.quote(str(answers)))
    caller.box.put(program, os.fsencode(script), mode=0o755)
    policy = source.policy.with_access("write", [caller.path]).with_env(env)
    watch = Watch(caller.tmp, live=True)

    def pulse() -> None:
        if watch.closed:
            raise Refused("the caller has gone")

    def answer(call: str) -> None:
        ran = Ran(None, "", "", "", 0)
        with suppress(Refused, OSError):
            words = caller.box.get(caller.tmp, f"{call}/words", limits.RESULT) or b""
            stdin = caller.box.get(caller.tmp, f"{call}/input", limits.RESULT) or b""
            argv = as_argv(command, *map(os.fsdecode, words.split(b"\0")[:-1]))
            ran = source.box.run(policy, argv, TIMEOUT, pulse, stdin)
        status = 124 if ran.status is None else ran.status
        # The status goes last, because the caller reads the output as soon as it sees the status.
        for suffix, text in (("out", ran.stdout), ("err", ran.stderr), ("status", str(status))):
            caller.box.put(answers / f"{call}.{suffix}", text.encode())

    def serve() -> None:
        answered = set()
        while not watch.closed:
            for name in caller.box.find(caller.tmp, "call.????????.ready"):
                if name not in answered and not watch.closed:
                    answered.add(name)
                    answer(Path(name).stem)
            watch.wait()

    server = Thread(target=serve, daemon=True)
    server.start()
    try:
        yield program
    finally:
        watch.close()
        server.join()
