"""The questions with which every fire begins. They run side by side, and none can fail the fire.

A built-in probe is a module here that `PROBES` names. It has `look(ws)`, and may have `on_github(client)`,
whose answer counts where there is one. A command of the same name under [probes] takes its place.
"""

from importlib import import_module
from types import ModuleType

from cockpit.loops.frame import Frame
from cockpit.loops.probes import commands
from cockpit.model.evidence import PROBES, Probe


def run_all(frame: Frame) -> list[Probe]:
    ws, given = frame.ws, frame.ws.config.probes
    built_in = {name: import_module(f"{__name__}.{name}") for name in PROBES if name not in given}
    with commands.started(ws, frame) as answers:
        found = {probe.name: probe for probe in _remote(frame, built_in)}
        found |= {name: module.look(ws) for name, module in built_in.items() if name not in found}
        found |= answers()
    return [found[name] for name in dict.fromkeys([*PROBES, *given])]


def _remote(frame: Frame, built_in: dict[str, ModuleType]) -> list[Probe]:
    if frame.ws.config.land == "local":
        return []
    from cockpit.loops.probes import remote

    frame.doing("probes")
    questions = {name: module.on_github for name, module in built_in.items() if hasattr(module, "on_github")}
    return remote.run(frame.ws, questions, commands.REMOTE_TIMEOUT)
