"""Makes a fresh repository out of the sample workspace."""

import os
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import tomli_w

from cockpit.box.local import LocalBox
from cockpit.box.network.network import Network
from cockpit.box.policy import Policy
from cockpit.config.schema import CONFIG_FILE
from cockpit.git.commands import Git, identity
from cockpit.model.errors import BadInput, Unavailable
from cockpit.operator.actions import importing
from cockpit.operator.views import overview
from cockpit.rules.reach import Reach
from cockpit.workspace.workspace import Workspace

HERE = Path(__file__).resolve().parent
WATCHABLE = 0.25  # seconds between the scripted agent's events, slow enough for a person to follow


def create(folder: Path | None, pace: float = 0) -> Workspace:
    root = folder or Path(tempfile.mkdtemp(prefix="cockpit-demo-"))
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise BadInput(f"{root} is not empty; name a new folder, or open it with `cockpit -C {root}`")
    # The sample's commands run `python3`. This interpreter is known to be recent enough, so it goes first on PATH.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    litter = shutil.ignore_patterns("__pycache__", "notes.json", "report.xml")
    sample, scripted = HERE / "sample-workspace", HERE / "scripted"
    shutil.copytree(sample, root, ignore=litter, copy_function=shutil.copyfile, dirs_exist_ok=True)
    command = ["python3", str(scripted / "agent.py")]
    agent = {"kind": "command", "command": command, "env": {"SCRIPTED_PACE": str(pace)}}
    box = {"enabled": _box_works(root.resolve()), "read": [str(scripted)]}
    tables = tomli_w.dumps({"agents": {"default": agent}, "box": box})
    with (root / CONFIG_FILE).open("a", encoding="utf-8") as config:
        config.write(f"\n# A script, not a model.\n{tables}")
    git = Git(root)
    git.require_recent()
    git("init", "--initial-branch=main")
    git("add", "--all", "--force")
    git("commit", "--no-gpg-sign", "--message=A small notebook", env=identity("demo"))
    ws = Workspace(root)
    ws.reload()
    overview.BANNER.set(ws.ledger, "demo: a scripted agent, not a model")
    importing.import_backlog(ws, root / "BACKLOG.md")
    return ws


def _box_works(folder: Path) -> bool:
    """Whether a box can be made here. If not, the demo goes without one, since it runs only cockpit's own code."""
    policy = Policy(folder, {"PATH": os.defpath}).with_access("read", [folder])
    try:
        with closing(Network(Reach())) as network:
            return LocalBox(folder, network).run(policy, ["true"], 30).status == 0
    except Unavailable:
        return False
