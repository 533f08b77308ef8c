"""A throw-away git folder for `setup`, which may install hooks, set git's config or ask for submodules."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from cockpit.box.protocol import Box
from cockpit.model.text import quoted
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import git_view

_SHARED = ("objects", "refs", "packed-refs", "reftable", "shallow", "lfs")


@contextmanager
def in_use(ws: Workspace, box: Box, checkout: Path, record: Path) -> Iterator[Path]:
    """Points `checkout` at a throw-away git folder, and yields that folder."""
    folder, own = Path(mkdtemp(prefix="setup-git-", dir=checkout.parent)), checkout.parent / git_view.OWN_GIT
    common, record = (own, own) if own.exists() else (ws.git_dir, record)
    (folder / "hooks").mkdir(parents=True)
    for name in _SHARED:
        if (common / name).exists():
            (folder / name).symlink_to(common / name)
    (folder / "index").write_bytes((record / "index").read_bytes())
    (folder / "HEAD").write_bytes((record / "HEAD").read_bytes())
    settings = git_view.settings(
        ws.git, checkout.parent, without="extensions.refstorage" if own.exists() else ""
    )
    (folder / "config").write_text(settings + _filled_submodules(ws, checkout), "utf-8")
    pointer = (checkout / ".git").read_bytes()
    box.put(checkout / ".git", b"gitdir: " + os.fsencode(folder) + b"\n")
    try:
        yield folder
    finally:
        if checkout.exists():
            box.put(checkout / ".git", pointer)


def _filled_submodules(ws: Workspace, checkout: Path) -> str:
    """Returns settings that make `git submodule update` skip the submodules whose files are there already."""
    listing = checkout / ".gitmodules"
    if listing.is_symlink() or not listing.is_file():
        return ""
    found = (
        ws.git.maybe("config", "--file", str(listing), "-z", "--get-regexp", r"^submodule\..*\.path$") or ""
    )
    paths = dict(entry.partition("\n")[::2] for entry in found.split("\0") if entry)
    filled = [key for key, path in paths.items() if any((checkout / path.lstrip("/")).glob("*"))]
    names = [key.removeprefix("submodule.").removesuffix(".path") for key in filled]
    return "".join(f"[submodule {quoted(name)}]\nupdate = none\n" for name in names)
