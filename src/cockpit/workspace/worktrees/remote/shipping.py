"""Sends a worker what it lacks of a project: commits as packs, and the files under `copy`."""

import os
import socket
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from cockpit.box.workers import files
from cockpit.box.workers.attendant import Handle
from cockpit.box.workers.seat import Seat
from cockpit.config.schema import CONFIG_FILE, GitHub, Hub
from cockpit.git.commands import Git
from cockpit.model.hashes import sha256
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import git_view
from cockpit.workspace.worktrees.remote import mirror
from cockpit.workspace.worktrees.remote.mirror import Project

_LINE_ENDS = {"core.autocrlf": "false", "core.eol": "native"}  # with git's defaults


def project(ws: Workspace) -> Project:
    def git_file(name: str) -> bytes:
        return (ws.git_dir / name).read_bytes() if (ws.git_dir / name).is_file() else b""

    tip = ws.tip()
    ignored = b"\n".join([git_view.operators_ignores(ws.git).encode(), git_file("info/exclude")])
    return Project(
        name=f"{ws.work_dir.name}-{sha256(socket.gethostname())[:4]}",
        config=replace(ws.config, agents={}, loops={}, notify=[], hub=Hub(), github=GitHub()),
        trunk=ws.trunk,
        tip=tip,
        tags=ws.git.tags_in(tip),
        git_settings={key: ws.git.settings.get(key, usual) for key, usual in _LINE_ENDS.items()},
        git_files={
            "info/exclude": ignored,
            **{name: git_file(name) for name in ("info/attributes", "shallow")},
        },
        variables={name: os.environ[name] for name in ws.config.box.pass_env if name in os.environ},
    )


def send_commit(git: Git, seat: Seat, far: Handle, told: Project, commit: str) -> None:
    """Sends the commit, the trunk and its tags, without the objects that the worker has."""
    # A pack is compressed and cannot be searched, but an agent's `env` puts a key in this file of the history.
    seat.require_no_key(git.read(told.tip, CONFIG_FILE) or b"")
    held = seat.call(mirror.holdings, far)
    if lacking := {commit, told.tip, *told.tags.values()} - set(held):
        known = [name for name, size in zip(held, git.sizes(held), strict=True) if size]
        with _packed(git, seat, [*lacking, *(f"^{name}" for name in known)]) as pack:
            seat.call(mirror.receive, far, pack, commit)
    else:
        seat.call(mirror.receive, far, None, commit)


def send_tree(git: Git, seat: Seat, far: Handle, tree: str, beside: str) -> None:
    """Sends the files of a tree or commit, without those of the commit `beside`, which the worker has."""
    with _packed(git, seat, [git.tree(tree), f"^{git.tree(beside)}"]) as pack:
        seat.call(mirror.receive, far, pack, None)


@contextmanager
def _packed(git: Git, seat: Seat, revisions: list[str]) -> Iterator[Handle]:
    with (
        tempfile.TemporaryDirectory(prefix="cockpit-") as folder,
        git.pack(Path(folder), revisions).open("rb") as file,
        files.sent(seat, file) as pack,
    ):
        yield pack


@contextmanager
def copies(ws: Workspace, seat: Seat) -> Iterator[Handle | None]:
    """Yields an archive on the worker with the files under `copy`, or None if there are none."""
    sources = [source for pattern in ws.config.copy for source in ws.root.glob(pattern.rstrip("/"))]
    if not sources:
        yield None
        return
    with tempfile.TemporaryFile() as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for source in sources:
                archive.add(source.resolve(), str(source.relative_to(ws.root)))
        with files.sent(seat, file) as archived:
            yield archived
