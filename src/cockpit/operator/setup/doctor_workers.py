"""The part of `doctor` that tries the setup, the checks and the agents on each worker."""

from collections.abc import Iterator

from cockpit.agents import login, staying_home
from cockpit.box.workers import cluster, seat
from cockpit.box.workers.cluster import Worker
from cockpit.box.workers.seat import Unfit
from cockpit.config.schema import Agent
from cockpit.model.errors import Refused
from cockpit.model.evidence import Measurement, Result
from cockpit.model.text import trim
from cockpit.rules import suites
from cockpit.tasks import baselines
from cockpit.workspace import hosts
from cockpit.workspace.measuring import checks
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import placing
from cockpit.workspace.worktrees.remote import seats
from cockpit.workspace.worktrees.remote import tree as remote
from cockpit.workspace.worktrees.remote.hosting import Order
from cockpit.workspace.worktrees.worktree import Worktree


def examine(ws: Workspace, agents: dict[str, Agent], trail: Trail) -> Iterator[Result]:
    assert ws.config.workers
    if obstacle := placing.why_not_on_workers(ws):
        yield Result("workers", "unknown", f"not used, since the trunk has {obstacle}; all work runs at home")
        return
    reasons = {name: staying_home.why(agent) for name, agent in agents.items()}
    if staying := [f"the agent {name} runs at home, since {why}" for name, why in reasons.items() if why]:
        yield Result("workers", "unknown", "\n".join(staying))
    leaving = {name: agent for name, agent in agents.items() if not reasons[name]}
    for worker in cluster.workers(ws.config.workers.ray):
        trail.doing(f"the worker {worker.name}")
        if not seats.has_room(worker, ws.config.workers):
            yield Result(f"worker {worker.name}", "unknown", "it is smaller than [workers] asks for")
        elif faults := _faults(ws, worker, leaving, trail):
            yield Result(f"worker {worker.name}", "fail", ws.redactor.text("\n".join(faults)))
        else:
            yield Result(
                f"worker {worker.name}", "pass", "its box, the setup, the checks and the agents work"
            )


def _faults(ws: Workspace, worker: Worker, agents: dict[str, Agent], trail: Trail) -> list[str]:
    try:
        ours = seat.among(
            [worker], 0, 0, trail.pulse
        )  # It reserves nothing, so that it need not wait for a fire.
    except Unfit as error:
        return [error.args[1]]
    ours.withheld = seats.withheld(ws)
    order = Order(ws.tip(), "checks", hosts.reach(ws), only_trunk_history=False, learning=False)
    try:
        with remote.ready(ws, ours, order, trail) as tree:
            return list(_in_a_worktree(tree, agents))
    except Refused as error:
        return [str(error)]
    finally:
        ours.end()


def _in_a_worktree(tree: Worktree, agents: dict[str, Agent]) -> Iterator[str]:
    ws = tree.ws
    if tree.setup_failure:
        yield str(tree.setup_failure)
        return
    baseline = baselines.cached(ws, ws.tip()) or Measurement()
    for name, check in ws.config.checks.items():
        before = baseline.checks.get(name)
        result = checks.run_check(tree, name, check, before)
        if suites.judge(result, before, ()).status != "pass":
            yield f"the check {name} does not pass there: {trim(result.detail, 600)}"
    for name, agent in agents.items():
        if (found := login.check(agent, tree.policy, tree.tmp, tree.inputs, tree.box)).status == "fail":
            yield f"the agent {name}: {found.detail}"
