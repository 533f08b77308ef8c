"""One agent process, from launch to its end."""

import time
from contextlib import closing

from cockpit.agents import boxing, meter, registry
from cockpit.agents.adapter import Adapter
from cockpit.agents.brief import RESULT_FILE, Brief, Ending, Observer
from cockpit.agents.home import Home, private_home
from cockpit.agents.overseer import POLL, Overseer
from cockpit.box.output import LineBuffer


def run(brief: Brief, observer: Observer) -> Ending:
    """Runs the agent to its end. Raises `Unavailable` if the box cannot be made; other failures become a stop."""
    overseer = Overseer(brief, observer)
    adapter = registry.adapter(brief.agent)(brief, overseer)
    brief.box.remove(brief.tmp, RESULT_FILE)  # An earlier run's result must not pass for this one's.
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
    brief.box.put(brief.nudges_file, b"")
    with private_home(brief.box, brief.tmp.parent, brief.redactor) as home:
        with closing(brief.box.start(*boxing.boxed(adapter, program, home))) as adapter.process:
            if adapter.abilities.cost == "estimated" and not adapter.login_only:
                meter.load_prices(brief.model)
            adapter.begin()
            _follow(adapter, home)
        adapter.after_exit()


def _follow(adapter: Adapter, home: Home) -> None:
    process, overseer = adapter.process, adapter.overseer
    buffers = {"out": LineBuffer(), "err": LineBuffer()}

    def read_output() -> None:
        arrived = process.read(POLL)
        home.sync()  # A new token must be known to the redactor before output that quotes it is logged.
        for stream, data in arrived:
            if (lines := buffers[stream].add(data)) is not None:
                (adapter.read if stream == "out" else adapter.read_errors)(lines)
        if not overseer.must_kill:  # Skip these so as not to delay the kill; `run` reports the spend.
            overseer.tick()
            adapter.tick()

    while not (adapter.over or overseer.stop):
        if process.status is not None:
            adapter.exited(process.status)
            return
        read_output()
    deadline = time.monotonic() + adapter.grace
    if not adapter.over:
        adapter.interrupt()
    # The agent gets a moment to end: its last output reports its spend, and it may be saving a token.
    while process.status is None and time.monotonic() < deadline:
        if overseer.must_kill and not adapter.finished:
            return
        if adapter.over:
            process.send(None)
        read_output()
