"""The questions with which every fire begins. They run side by side, and none can fail the fire."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from cockpit.config.schema import ProbeCommand
from cockpit.loops.frame import Frame
from cockpit.model.errors import Refused
from cockpit.model.evidence import Probe
from cockpit.model.text import count, dollars, duration, one_line
from cockpit.tasks import baselines, matrix, spending
from cockpit.workspace import process, worktree
from cockpit.workspace.box.policy import Policy
from cockpit.workspace.workspace import Workspace

TIMEOUT, REMOTE_TIMEOUT = 10.0, 30.0
BACKLOG = 5  # candidates waiting for review before it counts as a backlog
HOUR = 3600


def _not_set_up(name: str) -> Callable[[Workspace], Probe]:
    return lambda ws: Probe(name, "not set up", f"add a `command` under [probes.{name}]")


def _trunk_sync(ws: Workspace) -> Probe:
    """Against what was last fetched: with `land = "local"` cockpit never calls the remote."""
    counts = ws.git.maybe("rev-list", "--left-right", "--count", f"{ws.trunk}...{ws.trunk}@{{upstream}}")
    if counts is None:
        return Probe("trunk_sync", "not set up", f"{ws.trunk} has no upstream")
    ahead, behind = map(int, counts.split())
    return Probe("trunk_sync", "fail" if behind else "pass", f"{ahead} ahead, {behind} behind its upstream")


def _matrix(ws: Workspace) -> Probe:
    last = ws.ledger.matrix.last()
    if last is None:
        return Probe("matrix", "unknown", "nothing has been measured yet")
    age = ws.clock() - last.at
    if unknown := [name for name, value in last.cells.items() if value is None]:
        return Probe("matrix", "unknown", f"{', '.join(unknown)} could not be measured")
    if last.commit != ws.tip():
        return Probe("matrix", "fail", "the trunk has moved since the last row")
    return Probe(
        "matrix", "fail" if age > matrix.STALE else "pass", f"the last row is {duration(max(age, 1))} old"
    )


def _review_backlog(ws: Workspace) -> Probe:
    waiting = ws.ledger.tasks.count("state IN ('review', 'ship-review')")
    return Probe(
        "review_backlog", "fail" if waiting >= BACKLOG else "pass", f"{count(waiting, 'candidate')} waiting"
    )


def _ci(ws: Workspace) -> Probe:
    if not ws.config.checks:
        return Probe("ci", "not set up", "there are no [checks]")
    baseline = baselines.cached(ws, ws.tip())
    if baseline is None:
        return Probe("ci", "unknown", "the trunk's tip has not been checked yet")
    for status in ("fail", "unknown"):
        if names := [name for name, result in baseline.checks.items() if result.status == status]:
            return Probe("ci", status, f"{', '.join(names)} on the trunk")
    return Probe("ci", "pass", "the checks pass on the trunk")


def _headroom(ws: Workspace) -> Probe:
    recent = [fire.spent for fire in spending.today(ws) if fire.at > ws.clock() - HOUR]
    costs = [spent.cost for spent in recent]
    cost = None if costs and set(costs) == {None} else sum(filter(None, costs))
    burn = f"burning {sum(spent.tokens for spent in recent):,} tokens and {dollars(cost)} an hour"
    if hold := spending.hold(ws, "implementer"):
        return Probe("headroom", "fail", f"{hold}; {burn}")
    usage = spending.window(ws, ws.config.loop("implementer").agent)
    if usage is None:
        return Probe("headroom", "not set up", f"the agent reports no usage window; {burn}")
    return Probe(
        "headroom", "pass", f"{1 - usage.used * (usage.resets > ws.clock()):.0%} of the window left; {burn}"
    )


# A command under [probes] with the same name takes a probe's place.
BUILT_IN: dict[str, Callable[[Workspace], Probe]] = {
    "trunk_sync": _trunk_sync,
    "matrix": _matrix,
    "deploy_lag": _not_set_up("deploy_lag"),
    "deploy_gate": _not_set_up("deploy_gate"),
    "review_backlog": _review_backlog,
    "ci": _ci,
    "headroom": _headroom,
}


def run_all(frame: Frame) -> list[Probe]:
    ws, commands = frame.ws, frame.ws.config.probes
    running: dict[str, Future[Probe]] = {}
    with ExitStack() as stack:
        if commands:
            frame.doing("probes")
            policy = stack.enter_context(worktree.checkout(ws, ws.tip(), "checks")).policy
            pool = stack.enter_context(ThreadPoolExecutor(len(commands)))
            running = {
                name: pool.submit(_command, ws, policy, name, probe) for name, probe in commands.items()
            }
        found = {probe.name: probe for probe in _remote(frame)}
        found |= {name: ask(ws) for name, ask in BUILT_IN.items() if name not in {*commands, *found}}
        found |= {name: future.result() for name, future in running.items()}
    return [found[name] for name in dict.fromkeys([*BUILT_IN, *commands])]


def _remote(frame: Frame) -> list[Probe]:
    if frame.ws.config.land == "local":
        return []
    from cockpit.loops import remote_probes

    frame.doing("probes")
    return remote_probes.run(frame.ws, frame.ws.config.probes)


def _command(ws: Workspace, policy: Policy, name: str, probe: ProbeCommand) -> Probe:
    timeout = probe.timeout or (REMOTE_TIMEOUT if probe.remote else TIMEOUT)
    try:
        ran = process.run(policy, process.as_argv(probe.command), timeout)
    except Refused as error:
        return Probe(name, "unknown", str(error))
    said = one_line(ws.redactor.text(ran.output)[-400:], 400)
    if ran.status in (None, 126, 127) or (
        name == "deploy_lag" and ran.status
    ):  # it hung, or could not be run
        return Probe(name, "unknown", f"{ran.ending} {said}".rstrip())
    if name == "deploy_lag":
        return deploy_lag(ws, ran.stdout.strip().rpartition("\n")[2])
    return Probe(name, "fail", f"{ran.ending} {said}".rstrip()) if ran.status else Probe(name, "pass", said)


def deploy_lag(ws: Workspace, deployed: str) -> Probe:
    commit = ws.git.resolve(one_line(deployed)) if deployed else None
    if commit is None:
        return Probe("deploy_lag", "unknown", f"`{one_line(deployed, 60)}` is no commit of this repository")
    behind = int(ws.git("rev-list", "--count", f"{commit}..refs/heads/{ws.trunk}"))
    return Probe("deploy_lag", "fail" if behind else "pass", f"{count(behind, 'commit')} not deployed")
