"""The daily job that reports pass, fail or unknown for each check in `hub.roster` (default: all). It calls no model."""

from collections import Counter
from contextlib import closing, suppress

from cockpit.hub import membership
from cockpit.loops.support import jobs
from cockpit.loops.support.running_fire import RunningFire
from cockpit.model.errors import Refused, Unavailable
from cockpit.model.evidence import Result
from cockpit.model.outcome import Outcome
from cockpit.model.text import count, one_line
from cockpit.rules import roster
from cockpit.rules.paths import doctrine, matches
from cockpit.tasks import baselines
from cockpit.workspace.workspace import Workspace


def has_work(ws: Workspace, name: str) -> bool:
    return False


def run(fire: RunningFire) -> Outcome:
    ws, tip = fire.ws, fire.ws.tip()
    jobs.begin(fire)
    results, dangling = _run_roster(fire, tip), _dangling_rules(ws, tip)
    for result in results:
        fire.note("roster", f"{result.name}: {result.status}")
    bad = [result for result in results if result.status != "pass"]
    jobs.report(fire, [*(f"{r.name}: {r.status}, {one_line(r.detail, 200)}" for r in bad), *dangling])
    tally = Counter(result.status for result in results)
    said = [", ".join(f"{number} {status}" for status, number in tally.items()) or "there are no checks"]
    said += [f"{result.name}: {result.status}" for result in bad]
    if dangling:
        said.append(f"{count(len(dangling), 'rule')} citing a check that does not exist")
    return Outcome("unknown" if tally["unknown"] else "explicitly-neutral", "; ".join(said))


def _run_roster(fire: RunningFire, tip: str) -> list[Result]:
    ws, declared = fire.ws, fire.ws.config.hub.roster
    names = declared or list(ws.config.checks)
    if not names:
        return []
    try:
        # Earlier results for this commit are reused, unless the operator asked for this fire or set `hub.roster`.
        ran = baselines.of(ws, tip, fire, afresh=fire.requested or bool(declared)).checks
    except Unavailable as error:
        return roster.roll_call(names, {}, str(error))
    return roster.roll_call(names, ran, "it is on the roster, but not under [checks]")


def _dangling_rules(ws: Workspace, tip: str) -> list[str]:
    known = set(ws.config.checks)
    for member in membership.members(ws):  # A hub's rule documents may cite its projects' checks.
        with suppress(Refused, OSError), closing(membership.open_at(member.path, ws.clock)) as project:
            known |= set(project.config.checks)
    paths = [
        path for path in ws.git.entries(tip) if matches(doctrine(ws.config), path) and path.isprintable()
    ]
    return [line for path in paths for line in roster.dangling(path, ws.git.text(tip, path) or "", known)]
