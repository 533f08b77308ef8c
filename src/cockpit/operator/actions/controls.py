"""Starting, pausing, stopping and talking to the loops."""

import subprocess
from contextlib import closing

from cockpit.ledger import locks
from cockpit.model.errors import BadInput, Refused
from cockpit.model.records import Fire, Message
from cockpit.model.text import trim
from cockpit.supervisor import lease
from cockpit.supervisor.launch import cockpit_command, known_loop
from cockpit.tasks import backlog
from cockpit.tasks.budget import stalls
from cockpit.tasks.controls import PAUSED, halt_fires, paused, set_leaving
from cockpit.workspace.watch import Watch
from cockpit.workspace.workspace import Workspace

STARTING = 60.0  # seconds to wait for a new supervisor to start


def start(ws: Workspace) -> str:
    """Starts a supervisor that outlives this terminal. Loops that were stopped or paused stay so."""
    ws.reload()
    already = ws.supervised()
    if not already:
        _launch(ws)
    if why := paused(ws):
        return f"the supervisor is running, but the loops are {why}; `cockpit resume` goes on"
    return "the loops are already running" if already else "the loops are running"


def _launch(ws: Workspace) -> None:
    """Starts the supervisor and waits for it. If it fails to start, raises `Refused` with what it wrote to its log."""
    log = ws.supervisor_log
    known = log.stat().st_size if log.exists() else 0

    def said() -> str:
        with log.open("rb") as file:
            file.seek(known)
            return file.read().decode(errors="replace")

    _detach(ws, "run")
    with closing(Watch(ws.state_dir, live=True)) as watch:
        watch.wait_until(lambda: ws.supervised() or said().endswith("\n"), STARTING)
    if not ws.supervised():
        raise Refused(f"the loops have not started: {trim(said().strip(), 300) or f'see {log}'}")


def end_supervisor(ws: Workspace) -> str:
    """Asks the running fires to save their work and end, and the supervisor to exit after them."""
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
        if loop and (PAUSED.get(ws.ledger) or ws.stop_file.exists()):  # Only `loop` is to resume.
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
    if lease.is_taken(ws, known_loop(ws, loop)):
        raise Refused(f"the {loop} is already firing")
    _detach(ws, "fire", loop)
    return f"the {loop} is firing"


def halt(ws: Workspace, loop: str) -> str:
    """Ends the loop's fire and pauses the loop, which would otherwise take the same task again at once."""
    fire = running(ws, loop)
    if fire is None:
        raise Refused(f"the {loop} is not firing")
    with ws.ledger.transaction():
        pause(ws, loop)
        ws.ledger.messages.add(Message("halt", "", fire.id))
    return f"{fire.id} is stopping with its work saved, and the {loop} is paused"


def nudge(ws: Workspace, loop: str, text: str) -> str:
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
    fires = [fire for fire in ws.ledger.fires.running() if fire.loop == loop]
    return next((fire for fire in reversed(fires) if locks.is_alive(ws.state_dir, fire)), None)


def _detach(ws: Workspace, *words: str) -> None:
    """Runs `cockpit WORDS` in the background. A shell starts it and exits, so this process has no child to reap."""
    argv, quiet = ["/bin/sh", "-c", '"$@" &', "sh", *cockpit_command(ws), *words], subprocess.DEVNULL
    with ws.supervisor_log.open("ab") as log:
        subprocess.run(argv, stdin=quiet, stdout=quiet, stderr=log, cwd="/", start_new_session=True)
