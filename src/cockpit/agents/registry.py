"""Finds the adapter, the abilities and the model names of an agent, without running it."""

import shutil
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from cockpit.agents.abilities import Abilities
from cockpit.config.schema import Agent, AgentKind

if TYPE_CHECKING:
    from cockpit.agents.adapter import Adapter

_ACP_PROGRAMS = ("gemini", "opencode")  # the ACP agents that have an adapter of their own
# Each names a module of this package, its class (capitalised) and the agent's program. `detect` tries them in order.
ADAPTERS: tuple[str, ...] = (*get_args(AgentKind), *_ACP_PROGRAMS)


def named(name: str) -> "type[Adapter]":
    found: type[Adapter] = getattr(import_module(f"cockpit.agents.{name}"), name.capitalize())
    return found


def adapter(agent: Agent) -> "type[Adapter]":
    if agent.kind == "acp":
        # The program may come second, as in `npx @google/gemini-cli`.
        for word in [word for word in agent.command if not word.startswith("-")][:2]:
            for name in _ACP_PROGRAMS:
                if Path(word).name.startswith(name):
                    return named(name)
    return named(agent.kind)


def model_name(agent: Agent, size: str) -> str | None:
    if size not in ("small", "large"):
        return size
    return (agent.small if size == "small" else agent.large) or adapter(agent).models.get(size)


def abilities(agent: Agent) -> Abilities:
    return adapter(agent).abilities


def detect() -> Agent | None:
    return next((ready for name in ADAPTERS if shutil.which(name) and (ready := named(name).ready)), None)
