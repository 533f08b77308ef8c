"""Checks whether an agent has a login, by starting it in its box without sending a prompt."""

from pathlib import Path

from cockpit.agents import boxing, registry
from cockpit.agents.brief import Brief, Observer
from cockpit.agents.overseer import Overseer
from cockpit.agents.run import drive
from cockpit.box.policy import Policy
from cockpit.box.protocol import Box
from cockpit.config.schema import Agent
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Result
from cockpit.model.redaction import Redactor
from cockpit.model.spend import Caps

_CAPS = Caps(turns=1, tokens=1, seconds=60, cost=1, side_effects=0)


def check(agent: Agent, policy: Policy, tmp: Path, inputs: Path, box: Box) -> Result:
    model = registry.model_name(agent, "small")
    place = box, policy, tmp, inputs
    brief = Brief(agent, "doctor", "cockpit-doctor", "", model, None, _CAPS, *place, Redactor())
    overseer = Overseer(brief, Observer())
    adapter = registry.adapter(agent)(brief, overseer, login_only=True)
    name = adapter.command(agent)[0]
    if agent.kind == "command" and boxing.find_program(adapter):  # Starting it would set it to work.
        return Result("login", "unknown", f"`{name}` is there; a command agent has no login to check")
    try:
        drive(adapter)
    except Unavailable as error:
        return Result("login", "unknown", str(error))
    if overseer.stop and overseer.stop.shape == "budget":
        return Result("login", "unknown", f"`{name}` did not answer in {_CAPS.seconds:.0f} s; try it by hand")
    if overseer.stop:
        return Result("login", "fail", overseer.stop.detail)
    details = {
        "pass": "starts in the box and finds a login",
        "fail": f"finds no login in the box; {adapter.log_in}",
        "unknown": "starts in the box, but only a model request would show whether it has a login",
    }
    return Result("login", adapter.login, f"`{name}` {details[adapter.login]}")
