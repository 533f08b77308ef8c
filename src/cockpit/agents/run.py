"""One agent process, from launch to its end."""

import contextlib
import time

from cockpit.agents import boxing, meter, registry
from cockpit.agents.adapter import Adapter
from cockpit.agents.brief import Brief, Ending, Observer
from cockpit.agents.home import Home, private_home
from cockpit.agents.overseer import POLL, Overseer
from cockpit.box.process import Process


def run(brief: Brief, observer: Observer) -> Ending:
    """Raises `Unavailable` only if the box cannot be made."""
    overseer = Overseer(brief, observer)
    adapter = registry.adapter(brief.agent)(brief, overseer)
    with contextlib.suppress(OSError):
        brief.result_file.unlink()  # an earlier run's
    drive(adapter)
    if not adapter.finished:
        overseer.fail("unknown", "the agent's last message could not be understood; see its log")
    overseer.report()
    return Ending(None if adapter.finished else overseer.final_stop(), overseer.progress)


def drive(adapter: Adapter) -> None:
    brief, overseer = adapter.brief, adapter.overseer
    program = boxing.find_program(adapter)
    if program is None:
        name = adapter.command(brief.agent)[0]
        overseer.fail("setup", f"cannot run `{name}`; {adapter.install}, or correct `command` under [agents]")
        return
    if not overseer.admit_request():
        return
    brief.inputs.mkdir(parents=True, exist_ok=True)
    brief.nudges_file.write_bytes(b"")
    with private_home(brief.tmp.parent, brief.redactor) as home:
        with Process(*boxing.boxed(adapter, program, home)) as adapter.process:
            if adapter.abilities.cost == "estimated" and not adapter.login_only:
                meter.load_prices(brief.model)
            adapter.begin()
            _follow(adapter, home)
        adapter.settle()


def _follow(adapter: Adapter, home: Home) -> None:
    process, overseer = adapter.process, adapter.overseer
    while not (adapter.over or overseer.stop):
        if process.status is not None:
            adapter.exited(process.status)
            return
        _step(adapter, home)
    deadline = time.monotonic() + adapter.grace
    if not adapter.over:
        adapter.interrupt()
    # Its last words carry the last of its spend, and it may be saving a refreshed token.
    while process.status is None and time.monotonic() < deadline:
        if overseer.runs_on and not adapter.finished:
            return
        if adapter.over:
            process.close_input()
        _step(adapter, home)


def _step(adapter: Adapter, home: Home) -> None:
    arrived = adapter.process.blocks(POLL)
    home.sync()  # first, so that a new token is known before anything that quotes it is logged
    for stream, lines in arrived:
        (adapter.read if stream == "out" else adapter.read_errors)(lines)
    if not adapter.overseer.runs_on:  # recording the spend can wait until it is dead
        adapter.overseer.tick()
        adapter.tick()
