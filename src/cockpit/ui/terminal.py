"""Hands the terminal over to another program, such as an editor, and takes it back."""

import signal
from collections.abc import Callable
from typing import TypeVar

from textual.app import App, SuspendNotSupported

from cockpit.model.errors import Refused

T = TypeVar("T")


def handed_over(app: App[None], work: Callable[[], T]) -> T:
    usual = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl+C is for the other program.
    try:
        with app.suspend():
            try:
                return work()
            except Refused as error:  # Textual would not take the terminal back after an exception.
                failure = error
        raise failure
    except SuspendNotSupported:  # There is no terminal to hand over.
        return work()
    finally:
        signal.signal(signal.SIGINT, usual)
