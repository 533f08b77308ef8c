"""The questions with which every fire begins. They run side by side, and none can fail the fire.

A built-in probe is a module here that `PROBES` names. It has `probe(ws)`. GitHub's answer, from
`forge/probes.py`, counts where there is one. A command of the same name under [probes] takes the place of both.
"""

from importlib import import_module

from cockpit.loops.probes import commands
from cockpit.loops.support.running_fire import RunningFire
from cockpit.model.evidence import PROBES, Probe


def run_all(fire: RunningFire) -> list[Probe]:
    ws, given = fire.ws, fire.ws.config.probes
    built_in = {name: import_module(f"{__name__}.{name}") for name in PROBES if name not in given}
    with commands.started(ws, fire) as answers:
        found = {probe.name: probe for probe in _remote(fire, list(built_in))}
        found |= {name: module.probe(ws) for name, module in built_in.items() if name not in found}
        found |= {name: answer.probe for name, answer in answers().items()}
    return [found[name] for name in dict.fromkeys([*PROBES, *given])]


def _remote(fire: RunningFire, names: list[str]) -> list[Probe]:
    if fire.ws.config.land == "local":
        return []
    from cockpit.forge import probes

    fire.doing("probes")
    return probes.run(fire.ws, names, commands.REMOTE_TIMEOUT)
