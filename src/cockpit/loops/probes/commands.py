"""The probes that the config gives as commands."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from cockpit.box.policy import Policy
from cockpit.config.schema import as_argv
from cockpit.model.errors import Refused
from cockpit.model.evidence import Probe
from cockpit.model.text import one_line
from cockpit.tasks import probing
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import placing, worktree
from cockpit.workspace.worktrees.worktree import Worktree

TIMEOUT, REMOTE_TIMEOUT = 10.0, 30.0


class Answer(NamedTuple):
    probe: Probe
    exit_status: int | None = None  # set only if the command failed


@contextmanager
def started(ws: Workspace, trail: Trail) -> Iterator[Callable[[], dict[str, Answer]]]:
    """Starts the probe commands in parallel, and yields a function that waits for their results."""
    if not ws.config.probes:
        yield dict
        return
    trail.doing("probes")
    tip, names = ws.tip(), list(ws.config.probes)
    with worktree.checkout(ws, tip, "checks", trail) as tree, ThreadPoolExecutor(len(names)) as pool:

        def start(tree: Worktree, names: list[str]) -> Iterator[Answer]:
            return pool.map(partial(_run, tree, tree.policy), names)

        def answers() -> dict[str, Answer]:
            found = {answer.probe.name: answer for answer in running}
            tree.report_refusals(did_harm=False)
            # `setup` would slow down every fire, so it runs only after a probe fails. That probe is then tried again.
            red = [name for name, one in found.items() if one.exit_status]
            if red and ws.config.installs:
                try:
                    with placing.ready(ws, tip, "checks", trail, at_home=True) as ready:
                        found |= {answer.probe.name: answer for answer in start(ready, red)}
                except Refused as error:
                    found |= {name: Answer(Probe(name, "unknown", one_line(str(error), 400))) for name in red}
            return found

        running = start(tree, names)
        yield answers


def _run(tree: Worktree, policy: Policy, name: str) -> Answer:
    ws, probe = tree.ws, tree.ws.config.probes[name]
    timeout = probe.timeout or (REMOTE_TIMEOUT if probe.remote else TIMEOUT)
    try:
        ran = tree.box.run(replace(policy, keeps_network=probe.remote), as_argv(probe.command), timeout)
    except Refused as error:
        return Answer(Probe(name, "unknown", str(error)))
    said = one_line(ws.redactor.text(ran.output)[-400:], 400)
    if ran.status != 0:
        no_answer = ran.status in (None, 126, 127) or name == "deploy_lag"  # 126, 127: sh cannot run it
        detail = f"{ran.ending} {said}".rstrip()
        return Answer(Probe(name, "unknown" if no_answer else "fail", detail), ran.status)
    if name == "deploy_lag":
        return Answer(probing.deploy_lag(ws, ran.stdout.strip().rpartition("\n")[2]))
    return Answer(Probe(name, "pass", said))
