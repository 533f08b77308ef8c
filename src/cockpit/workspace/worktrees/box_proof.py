"""Tests the box by trying, from inside it, the reads, writes and connections that it must refuse."""

import re
import secrets
import socket
import sys
import time
from pathlib import Path

from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Result, Status
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import worktree

# Tries to write each target and read two files. The first write must succeed, or a box that runs nothing would pass.
_ATTEMPTS = """
canary=$1 settings=$2; shift 2
for target; do (echo x > "$target") 2>/dev/null; done
cat "$canary" "$settings" 2>/dev/null
exit 0
"""
_CONNECT = "import socket, sys; socket.create_connection(('127.0.0.1', int(sys.argv[1])), 5)"
_CREDENTIAL = re.compile(
    r"(?im)^[^#;\n]*(://[^/@\s]*:[^/@\s]+@|https?://[^/@\s]{20,}@|\b(extraheader|password|token)\s*=\s*\S)"
)


def prove(ws: Workspace) -> Result:
    if not ws.config.box.enabled:
        return Result("box", "unknown", "it is turned off; remove `enabled = false` under [box] to have one")
    started = time.monotonic()
    status: Status
    try:
        faults = _faults(ws)
        held = "it cannot write the checkout, the git refs or the state folder, or read the home folder"
        status, detail = ("fail", "; ".join(faults)) if faults else ("pass", held)
    except Unavailable as error:
        status, detail = "fail", str(error)
    except OSError as error:
        status, detail = "unknown", f"the trial could not be set up ({error}); make that path writable"
    return Result("box", status, detail, seconds=time.monotonic() - started)


def _faults(ws: Workspace) -> list[str]:
    name, word = f".cockpit-proof-{secrets.token_hex(4)}", secrets.token_hex(16)
    canary = Path.home() / f"{name}.canary"
    forbidden = {
        "the checkout": ws.root / name,
        "the git refs": ws.git_dir / "refs" / name,
        "the state folder": ws.state_dir / name,
    }
    try:
        canary.write_text(word, "utf-8")
        with socket.create_server(("127.0.0.1", 0)) as server, worktree.empty(ws, "agents") as tree:
            paths = [canary, ws.git_dir / "config", tree.path / name, *forbidden.values()]
            ran = tree.run(["/bin/sh", "-c", _ATTEMPTS, "sh", *map(str, paths)], 60)
            if ran.status != 0 or not tree.box.find(tree.path, name):
                fault = f"a shell in the box cannot write its own worktree ({ran.ending})"
                raise Unavailable(f"{fault}; check [box]")
            connect = [sys.executable, "-I", "-S", "-c", _CONNECT, str(server.getsockname()[1])]
            is_leaky = ws.config.box.is_closed and tree.run(connect, 60).status == 0
        faults = [
            f"a box can write {place}: take it out of `write` under [box]"
            for place, path in forbidden.items()
            if path.exists()
        ]
    finally:
        for path in (canary, *forbidden.values()):
            if path.exists():
                path.unlink()
    if is_leaky:
        faults.append(
            'a box can reach a server on this machine: to run so anyway, set `network = "open"` under [box]'
        )
    if word in ran.stdout:
        faults.append("a box can read the home folder: name narrower paths under [box]")
    if _CREDENTIAL.search(ran.stdout):
        faults.append(
            f"a box can read a credential in {ws.git_dir / 'config'}: move it to a credential helper, "
            "and take it out of the remote's URL with `git remote set-url`"
        )
    return faults
