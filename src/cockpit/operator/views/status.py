"""The state of the workspace at a glance."""

from contextlib import suppress
from typing import Literal

from msgspec import Struct

from cockpit.hub import membership
from cockpit.ledger import locks
from cockpit.model.evidence import PROBES, Probe
from cockpit.model.records import Fire
from cockpit.rules import schedule
from cockpit.tasks import backlog, controls, probing
from cockpit.tasks.autonomy import levels
from cockpit.tasks.shipped import trunk_watch
from cockpit.workspace import trunk
from cockpit.workspace.workspace import Workspace


class LoopStatus(Struct):
    name: str
    state: Literal["running", "idle", "paused", "stopped", "off"]
    detail: str = ""  # what it is doing, or why it is not
    task: str | None = None
    fire: str | None = None  # the running one, or else the latest
    next_fire: float | None = None  # by its cadence; work wakes it sooner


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
    level: int = 0  # of autonomy, in force


def status(ws: Workspace) -> Status:
    trunk_watch.catch_up_if_free(ws)
    config, paused = ws.config, controls.paused(ws)
    probes = probing.LATEST_PROBES.get(ws.ledger) or [
        Probe(name, "unknown", "no loop has fired yet") for name in dict.fromkeys([*PROBES, *config.probes])
    ]
    level, export = levels.level(ws), _export_notice(ws)
    notices = {
        f"{ws.config_problem} (the last good config stays in force)": ws.config_problem,
        f"cockpit.toml differs from the one on {ws.trunk}, which is in force; commit it": ws.config_differs(),
        f"{paused}; `cockpit resume` goes on": paused,
        "the box is off: agents can reach all that you can": not config.box.enabled,
        "the product itself is not measured; add a metric under [metrics]": (
            not config.metrics and not membership.members(ws)
        ),
        f"L{level} is in force, below your ceiling of L{config.autonomy}; `cockpit autonomy` says why": (
            config.autonomy > max(level, 1)
        ),
        export: export,
        trunk.CUT_OFF: trunk.unfinished(ws) and not locks.is_held(ws.lock("landing")),
    }
    return Status(
        trunk=ws.trunk,
        state_dir=str(ws.state_dir),
        paused=bool(paused),
        supervisor=ws.supervised(),
        box=config.box.enabled,
        decisions=ws.ledger.decisions.count(status="open"),
        loops=loops(ws),
        probes=probes,
        notices=[
            *(text for text, applies in notices.items() if applies),
            *_restore_notices(ws),
            *_revert_notices(ws),
            *_notify_notices(ws),
        ],
        level=level,
    )


def loops(ws: Workspace) -> list[LoopStatus]:
    paused = controls.paused(ws)
    return [_loop(ws, name, paused) for name in ws.config.loop_names]


def _revert_notices(ws: Workspace) -> list[str]:
    """No decision is asked about a revert, so this is how the operator hears that it holds work up."""
    if not ws.ledger.tasks.count(state="reverted"):
        return []
    waits = {task.id: backlog.waits_for_reverted(ws, task) for task in backlog.open_tasks(ws)}
    return [f"{id} waits: {why}" for id, why in waits.items() if why]


def _restore_notices(ws: Workspace) -> list[str]:
    with suppress(OSError):
        return [ws.notice_file.read_text("utf-8")]
    return []


def _export_notice(ws: Workspace) -> str:
    if membership.hub_path(ws) is None:
        return ""
    from cockpit.hub import export

    return export.notice(ws)


def _notify_notices(ws: Workspace) -> list[str]:
    if not ws.config.notify:
        return []
    from cockpit.supervisor import notifying

    return notifying.notices(ws)


def _loop(ws: Workspace, name: str, paused: str | None) -> LoopStatus:
    settings, state = ws.config.loop(name), ws.ledger.loop(name)
    last: Fire | None = ws.ledger.fires.last(loop=name)
    fire = last.id if last else None
    if last and locks.is_alive(ws.state_dir, last):
        return LoopStatus(name, "running", last.doing, last.task, fire)
    if lack := ws.config.lacks(name) or ("turned off in the config" if not settings.enabled else None):
        return LoopStatus(name, "off", lack, None, fire)
    if paused or state.paused:
        return LoopStatus(name, "stopped" if paused == "stopped" else "paused", "", None, fire)
    detail = (
        "has not fired yet" if last is None else last.reason or "its process died; the next fire recovers"
    )
    return LoopStatus(name, "idle", detail, None, fire, schedule.next_fire(settings, state, ws.clock()))
