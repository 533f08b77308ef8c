"""A real terminal, for tests that type into a program and read its screen."""

import os
import shlex
import subprocess
import uuid

import pytest

from support.project import wait_for


class Tmux:
    def __init__(self):
        self._name = ""

    def __call__(self, *words):
        argv = ["tmux", "-u", "-f", "/dev/null", "-L", self._name, *words]
        # Without `env`, the LINES and COLUMNS that readline has set in this process would go along.
        return subprocess.run(argv, capture_output=True, text=True, env=os.environ).stdout

    def open(self, *argv):
        self._name = f"cockpit-test-{uuid.uuid4().hex[:8]}"
        self(
            "new-session", "-d", "-x", "140", "-y", "40", f"{shlex.join(map(str, argv))}; echo ended $?; cat"
        )

    def kill(self):
        self("kill-server")

    def press(self, *keys):
        self("send-keys", *keys)

    def sees(self, *texts):
        try:
            return wait_for(
                lambda: (screen := self("capture-pane", "-p")) and all(t in screen for t in texts)
            )
        except AssertionError:
            pytest.fail(f"never saw {texts}:\n{self('capture-pane', '-p')}")
