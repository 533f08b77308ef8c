"""The operator's actions and views, and the hub. `lazy.NAME` imports the module when a command first needs it."""

# mypy: implicit-reexport
# ruff: noqa: F401

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cockpit.hub import drop, export, hubs, membership
    from cockpit.operator.actions import (
        answers,
        backlog,
        controls,
        effects,
        hands_on,
        importing,
        signing_in,
        submitting,
        undoing,
    )
    from cockpit.operator.views import (
        autonomy,
        evidence,
        logs,
        projects,
        spend,
        status,
        thrash_replay,
        waiting,
        workers,
    )
else:

    @cache
    def __getattr__(name: str) -> object:
        for package in ("cockpit.operator.views", "cockpit.operator.actions", "cockpit.hub"):
            if find_spec(f"{package}.{name}"):
                return import_module(f"{package}.{name}")
        raise AttributeError(name)
