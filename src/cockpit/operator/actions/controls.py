"""Starting, pausing, stopping and talking to the loops."""

import subprocess
import time

from cockpit.ledger import locks
from cockpit.model.errors import BadInput, Refused
from cockpit.model.records import Fire, Message
from cockpit.model.text import trim
from cockpit.supervisor.launch import cockpit_command, known_loop
from cockpit.tasks import backlog
from cockpit.tasks.budget import stalls
from cockpit.tasks.controls import PAUSED, halt_fires, paused, set_leaving
from cockpit.workspace.workspace import Workspace

LOG = "supervisor.log"
STARTING = 60.0  # seconds that a supervisor has to come up


def start(ws: Workspace) -> str:
    """Starts a supervisor that outlives this terminal. It lifts no stop and no pause."""
    ws.reload()
    already = ws.supervised()
    if not already:
        _launch(ws)
    if why := paused(ws):
        return f"the supervisor is running, but the loops are {why}; `cockpit resume` goes on"
    return "the loops are already running" if already else "the loops are running"


def _launch(ws: Workspace) -> None:
    log, until = ws.state_dir / LOG, time.monotonic() + STARTING
    known = log.stat().st_size if log.exists() else 0
    _detach(ws, "run")
    while not ws.supervised():
        # It has no terminal, so what keeps it from starting is told from its log.
        with log.open("rb") as file:
            file.seek(known)
            said = file.read().decode(errors="replace")
        if said.endswith("\n") or time.monotonic() > until:
            raise Refused(f"the loops have not started: {trim(said.strip(), 300) or f'see {log}'}")
        time.sleep(0.05)


def dismiss(ws: Workspace) -> str:
    """Ends the running fires, with their work saved, and then the supervisor."""
    with ws.ledger.transaction():
        set_leaving(ws, True)
        halt_fires(ws)
    return "the loops are ending; their work is saved"


def stop(ws: Workspace) -> str:
    ws.state_dir.mkdir(mode=0o700, exist_ok=True)
    ws.stop_file.touch()
    return "stopped: running fires save their work and end; `cockpit resume` goes on"


def pause(ws: Workspace, loop: str | None = None) -> str:
    if loop is None:
        PAUSED.set(ws.ledger, True)
    else:
        with ws.ledger.edit_loop(known_loop(ws, loop)) as state:
            state.paused = True
    return f"{f'the {loop} is' if loop else 'the loops are'} paused; a running fire finishes first"


def resume(ws: Workspace, loop: str | None = None) -> str:
    names = [known_loop(ws, loop)] if loop else ws.config.loop_names
    with ws.ledger.transaction():
        if loop and (PAUSED.get(ws.ledger) or ws.stop_file.exists()):  # the others stay as they were
            for other in ws.config.loop_names:
                pause(ws, other)
        PAUSED.forget(ws.ledger)
        for name in names:
            with ws.ledger.edit_loop(name) as state:
                state.paused, state.failures = False, 0
        for kind in () if loop else stalls.KINDS:
            stalls.lift(ws, kind)
    ws.stop_file.unlink(missing_ok=True)
    if stalls.stalled(ws, "builds"):
        return f"the {loop} waits, as all loops do, after a stall; answer it in the inbox, or resume them all"
    return f"{f'the {loop}' if loop else 'the loops'} may fire again"


def fire_now(ws: Workspace, loop: str) -> str:
    if ws.stop_file.exists():
        raise Refused("cockpit is stopped; resume first")
    if running(ws, loop):
        raise Refused(f"the {loop} is already firing")
    _detach(ws, "fire", loop)
    return f"the {loop} is firing"


def halt(ws: Workspace, loop: str) -> str:
    """The loop is paused too, or it would take the same task up again at once."""
    fire = running(ws, loop)
    if fire is None:
        raise Refused(f"the {loop} is not firing")
    with ws.ledger.transaction():
        pause(ws, loop)
        ws.ledger.messages.add(Message("halt", "", fire.id))
    return f"{fire.id} is stopping with its work saved, and the {loop} is paused"


def nudge(ws: Workspace, loop: str, text: str) -> str:
    """Reaches the running agent, or else the loop's next run."""
    text, fire = backlog.clean_text(text), running(ws, loop)
    if fire is None:
        return direct(ws, loop, text)
    ws.ledger.messages.add(Message("nudge", text, fire.id))
    return f"sent to {fire.id}"


def direct(ws: Workspace, loop: str, text: str) -> str:
    if loop in ("checks", "digest"):
        raise BadInput(f"`{loop}` runs no agent, so nobody would read it; name another loop")
    ws.ledger.messages.add(Message("directive", backlog.clean_text(text), known_loop(ws, loop)))
    return f"the {loop}'s next run will get it"


def running(ws: Workspace, loop: str) -> Fire | None:
    known_loop(ws, loop)
    fire = next((fire for fire in ws.ledger.fires.running()[::-1] if fire.loop == loop), None)
    return fire if fire and locks.is_held(ws.lease(loop)) else None


def _detach(ws: Workspace, *words: str) -> None:
    with (ws.state_dir / LOG).open("ab") as log:
        # Through a shell that exits at once, so that no child is left to reap.
        argv = ["/bin/sh", "-c", '"$@" &', "sh", *cockpit_command(ws), *words]
        subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd="/",
            start_new_session=True,
        )
