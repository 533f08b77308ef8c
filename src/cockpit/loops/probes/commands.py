"""The probes that the config gives as commands."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from cockpit.box import process
from cockpit.box.policy import Policy
from cockpit.config.schema import ProbeCommand
from cockpit.model.errors import Refused
from cockpit.model.evidence import Probe
from cockpit.model.text import one_line
from cockpit.tasks import probing
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import worktree

TIMEOUT, REMOTE_TIMEOUT = 10.0, 30.0


class Answer(NamedTuple):
    probe: Probe
    exit_status: int | None = None  # of a command that failed


@contextmanager
def started(ws: Workspace, trail: Trail) -> Iterator[Callable[[], dict[str, Answer]]]:
    """Yields what waits for their answers."""
    probes = ws.config.probes
    if not probes:
        yield dict
        return
    trail.doing("probes")
    with worktree.checkout(ws, ws.tip(), "checks", trail) as tree, ThreadPoolExecutor(len(probes)) as pool:

        def start(names: list[str]) -> Iterator[Answer]:
            policy = tree.policy
            return pool.map(lambda name: _run(ws, policy, name, probes[name]), names)

        def answers() -> dict[str, Answer]:
            found = {answer.probe.name: answer for answer in running}
            # Every fire probes, so `setup` is paid for only when a probe may have lacked it.
            red = [name for name, one in found.items() if one.exit_status]
            if red and ws.config.setup:
                try:
                    tree.set_up()
                except Refused as error:
                    return found | {
                        name: Answer(Probe(name, "unknown", one_line(str(error), 400))) for name in red
                    }
                found |= {answer.probe.name: answer for answer in start(red)}
            return found

        running = start(list(probes))
        yield answers


def _run(ws: Workspace, policy: Policy, name: str, probe: ProbeCommand) -> Answer:
    timeout = probe.timeout or (REMOTE_TIMEOUT if probe.remote else TIMEOUT)
    try:
        ran = process.run(policy, process.as_argv(probe.command), timeout)
    except Refused as error:
        return Answer(Probe(name, "unknown", str(error)))
    said = one_line(ws.redactor.text(ran.output)[-400:], 400)
    if ran.status != 0:
        no_answer = ran.status in (None, 126, 127) or name == "deploy_lag"  # it hung, or could not be run
        return Answer(
            Probe(name, "unknown" if no_answer else "fail", f"{ran.ending} {said}".rstrip()), ran.status
        )
    if name == "deploy_lag":
        return Answer(probing.deploy_lag(ws, ran.stdout.strip().rpartition("\n")[2]))
    return Answer(Probe(name, "pass", said))
