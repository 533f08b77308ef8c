"""What `cockpit status` shows: the loops, the probes and the notices."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from cockpit.hub import membership
from cockpit.ledger import locks
from cockpit.model.evidence import PROBES, Probe
from cockpit.model.records import Fire
from cockpit.rules import schedule
from cockpit.tasks import backlog, claims, controls, probing
from cockpit.tasks.autonomy import levels
from cockpit.tasks.shipped import trunk_watch
from cockpit.workspace import trunk
from cockpit.workspace.workspace import Workspace


class LoopStatus(Struct):
    name: str
    state: Literal["running", "idle", "paused", "stopped", "off"]
    detail: str = ""  # what the loop is doing, why it is off, or how its last fire ended
    task: str | None = None
    fire: str | None = None  # the id of the running fire, or else of the latest
    next_fire: float | None = None  # when the next fire is scheduled; new work can start one sooner
    others: "list[LoopStatus]" = []  # the loop's further running fires, oldest first


class Status(Struct):
    trunk: str
    state_dir: str
    paused: bool
    supervisor: bool
    box: bool
    decisions: int
    loops: list[LoopStatus]
    probes: list[Probe]
    notices: list[str]
    level: int = 0  # the level of autonomy in force

    @property
    def rows(self) -> list[LoopStatus]:
        """One for each running fire, and one for each loop that has none."""
        return [row for loop in self.loops for row in (loop, *loop.others)]


def status(ws: Workspace) -> Status:
    trunk_watch.catch_up_if_free(ws)
    config, paused = ws.config, controls.paused(ws)
    probes = probing.LATEST_PROBES.get(ws.ledger) or [
        Probe(name, "unknown", "no loop has fired yet") for name in dict.fromkeys([*PROBES, *config.probes])
    ]
    level = levels.level(ws)
    return Status(
        trunk=ws.trunk,
        state_dir=str(ws.state_dir),
        paused=bool(paused),
        supervisor=ws.supervised(),
        box=config.box.enabled,
        decisions=ws.ledger.decisions.count(status="open"),
        loops=loops(ws),
        probes=probes,
        notices=list(filter(None, _notices(ws, paused, level))),
        level=level,
    )


def loops(ws: Workspace) -> list[LoopStatus]:
    paused, live = controls.paused(ws), claims.live_fires(ws)
    return [_loop(ws, name, paused, live) for name in ws.config.loop_names]


def _notices(ws: Workspace, paused: str | None, level: int) -> Iterator[str]:
    config = ws.config
    if ws.config_problem:
        yield f"{ws.config_problem} (the last good config stays in force)"
    if ws.config_differs():
        yield f"cockpit.toml differs from the one on {ws.trunk}, which is in force; commit it"
    if paused:
        yield f"{paused}; `cockpit resume` goes on"
    if not config.box.enabled:
        yield "the box is off: agents can reach all that you can"
    if not config.metrics and not membership.members(ws):
        yield "the product itself is not measured; add a metric under [metrics]"
    if config.autonomy > max(level, 1):
        yield f"L{level} is in force, below your ceiling of L{config.autonomy}; `cockpit autonomy` says why"
    if membership.hub_path(ws):
        from cockpit.hub import export

        yield export.notice(ws)
    if trunk.unfinished(ws) and not locks.is_held(ws.lock("landing")):
        yield trunk.CUT_OFF
    with suppress(OSError):
        yield ws.notice_file.read_text("utf-8")
    # A revert puts nothing in the inbox, so this notice tells the operator which tasks wait for a reverted one.
    if ws.ledger.tasks.count(state="reverted"):
        for task in backlog.open_tasks(ws):
            if why := backlog.waits_for_reverted(ws, task):
                yield f"{task.id} waits: {why}"
    if config.notify:
        from cockpit.supervisor import notifying

        yield from notifying.notices(ws)


def _loop(ws: Workspace, name: str, paused: str | None, live: list[Fire]) -> LoopStatus:
    settings, state = ws.config.loop(name), ws.ledger.loop(name)
    if running := [
        LoopStatus(name, "running", one.doing, one.task, one.id) for one in live if one.loop == name
    ]:
        running[0].others = running[1:]
        return running[0]
    last = ws.ledger.fires.last(loop=name)
    fire = last.id if last else None
    if lack := ws.config.lacks(name) or ("turned off in the config" if not settings.enabled else None):
        return LoopStatus(name, "off", lack, None, fire)
    if paused or state.paused:
        return LoopStatus(name, "stopped" if paused == "stopped" else "paused", "", None, fire)
    detail = "has not fired yet"
    if last:
        detail = last.reason or "its process died; the next fire recovers"
    return LoopStatus(name, "idle", detail, None, fire, schedule.next_fire(settings, state, ws.clock()))
