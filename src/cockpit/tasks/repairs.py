"""One repair task for each thing that is red, however many fires see it."""

from cockpit.model.evidence import Measurement, Probe
from cockpit.model.records import Task
from cockpit.model.text import fenced
from cockpit.rules import suites
from cockpit.rules.priority import REPAIRS
from cockpit.tasks import backlog
from cockpit.tasks.moves import editing
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace

ON_GITHUB = "on GitHub, "  # how the `ci` probe's detail begins when GitHub answered it

MAY_MEND = ("repair", "prepared")  # the origins of tasks that do not wait for a red trunk


def after_baseline(ws: Workspace, tip: str, baseline: Measurement, trail: Trail) -> None:
    red = [result for result in baseline.checks.values() if suites.holds_up_builds(result)]
    if red:
        evidence = "\n\n".join(f"`{result.name}`:\n{fenced(result.detail)}" for result in red)
        names = ", ".join(result.name for result in red)
        _open(ws, "trunk", tip, f"Repair the trunk: make {names} pass again\n\n{evidence}", trail)
    elif all(result.status != "unknown" for result in baseline.checks.values()):
        _close(ws, "trunk", trail)


def after_probes(ws: Workspace, tip: str, probes: list[Probe], trail: Trail) -> None:
    for probe in probes:
        # Without a command or a forge, `ci` only repeats the baseline, which has its own repair.
        if probe.name in REPAIRS and (probe.name in ws.config.probes or probe.detail.startswith(ON_GITHUB)):
            if probe.status == "fail":
                _open(ws, probe.name, tip, f"Repair: {REPAIRS[probe.name]}\n\n{fenced(probe.detail)}", trail)
            elif probe.status == "pass":
                _close(ws, probe.name, trail)


def under_way(ws: Workspace, what: str) -> Task | None:
    return ws.ledger.tasks.last(f"{backlog.OPEN} AND key GLOB ?", f"repair:{what}:*")


def _open(ws: Workspace, what: str, tip: str, text: str, trail: Trail) -> None:
    key = f"repair:{what}:{tip}"
    with ws.ledger.transaction():
        # One that the operator dropped is not brought back until the trunk has moved.
        if not under_way(ws, what) and not backlog.known(ws, key):
            task = backlog.add(ws, text, origin="repair", key=key)
            trail.note("repair", f"{REPAIRS[what]}: added {task.id}")


def _close(ws: Workspace, what: str, trail: Trail) -> None:
    found = under_way(ws, what)
    if found and found.state not in ("ship-review", "landed"):
        with editing(ws, found.id) as task:
            if task.state == found.state:
                backlog.drop(ws, task, "it is green again")
                task.key = None  # so that it can turn red again on the same commit
                trail.note("repair", f"green again: dropped {task.id}")
