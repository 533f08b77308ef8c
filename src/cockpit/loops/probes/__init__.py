"""The questions with which every fire begins. They run side by side, and none can fail the fire.

A built-in probe is a module here that `PROBES` names. It has `look(ws)`, and may have `on_github(client)`,
whose answer counts where there is one. A command of the same name under [probes] takes its place.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from types import ModuleType

from cockpit.config.schema import ProbeCommand
from cockpit.loops.frame import Frame
from cockpit.loops.probes import deploy_lag
from cockpit.model.errors import Refused
from cockpit.model.evidence import PROBES, Probe
from cockpit.model.text import one_line
from cockpit.workspace import process, worktree
from cockpit.workspace.box.policy import Policy
from cockpit.workspace.workspace import Workspace

TIMEOUT, REMOTE_TIMEOUT = 10.0, 30.0


def run_all(frame: Frame) -> list[Probe]:
    ws, commands = frame.ws, frame.ws.config.probes
    built_in = {name: import_module(f"{__name__}.{name}") for name in PROBES if name not in commands}
    running: dict[str, Future[Probe]] = {}
    with ExitStack() as stack:
        if commands:
            frame.doing("probes")
            policy = stack.enter_context(worktree.checkout(ws, ws.tip(), "checks")).policy
            pool = stack.enter_context(ThreadPoolExecutor(len(commands)))
            running = {
                name: pool.submit(_command, ws, policy, name, probe) for name, probe in commands.items()
            }
        found = {probe.name: probe for probe in _remote(frame, built_in)}
        found |= {name: module.look(ws) for name, module in built_in.items() if name not in found}
        found |= {name: future.result() for name, future in running.items()}
    return [found[name] for name in dict.fromkeys([*PROBES, *commands])]


def _remote(frame: Frame, built_in: dict[str, ModuleType]) -> list[Probe]:
    if frame.ws.config.land == "local":
        return []
    from cockpit.loops.probes import remote

    frame.doing("probes")
    questions = {name: module.on_github for name, module in built_in.items() if hasattr(module, "on_github")}
    return remote.run(frame.ws, questions, REMOTE_TIMEOUT)


def _command(ws: Workspace, policy: Policy, name: str, probe: ProbeCommand) -> Probe:
    timeout = probe.timeout or (REMOTE_TIMEOUT if probe.remote else TIMEOUT)
    try:
        ran = process.run(policy, process.as_argv(probe.command), timeout)
    except Refused as error:
        return Probe(name, "unknown", str(error))
    said = one_line(ws.redactor.text(ran.output)[-400:], 400)
    if ran.status != 0:
        no_answer = ran.status in (None, 126, 127) or name == "deploy_lag"  # it hung, or could not be run
        return Probe(name, "unknown" if no_answer else "fail", f"{ran.ending} {said}".rstrip())
    if name == "deploy_lag":
        return deploy_lag.of(ws, ran.stdout.strip().rpartition("\n")[2])
    return Probe(name, "pass", said)
