"""Hands the terminal over to another program, such as an editor, and takes it back."""

import os
import shlex
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from textual.app import App, SuspendNotSupported

from cockpit.model.errors import Refused

T = TypeVar("T")
_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak")  # as in `vi +12 FILE`


def handed_over(app: App[None], work: Callable[[], T]) -> T:
    usual = {
        number: signal.getsignal(number)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP)
    }
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the other program.
    try:
        with app.suspend():
            try:
                return work()
            except Exception as error:  # Textual would not take the terminal back after an exception.
                failure = error
        raise failure
    except SuspendNotSupported:  # There is no terminal to hand over.
        return work()
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def edit(app: App[None], path: Path, line: int = 0) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    place = f"+{line} " if line and os.path.basename(editor.partition(" ")[0]) in _TAKE_A_LINE else ""
    command = f"{editor} {place}{shlex.quote(str(path))}"
    if status := handed_over(app, lambda: subprocess.run(command, shell=True).returncode):
        raise Refused(f"the editor ended with status {status}; check $EDITOR")
