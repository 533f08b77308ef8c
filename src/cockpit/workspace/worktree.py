"""A throw-away checkout with a box around it."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from cockpit.ledger import locks
from cockpit.model.errors import Unavailable
from cockpit.model.text import trim
from cockpit.workspace import git_view, process, untrusted
from cockpit.workspace.box.policy import Policy
from cockpit.workspace.box.standard import Cache, standard
from cockpit.workspace.git import Git
from cockpit.workspace.process import Ran
from cockpit.workspace.trail import SILENT, Trail
from cockpit.workspace.workspace import Workspace

SETUP_TIMEOUT = 30 * 60
UNSAVED = "unsaved"  # a file that marks a folder whose edits are in no commit yet


class Worktree:
    """`folder` holds the checkout (`path`), the box's own files (`tmp`) and what the box may only read."""

    def __init__(self, ws: Workspace, folder: Path, cache: Cache, trail: Trail = SILENT) -> None:
        self.ws, self.folder, self.trail = ws, folder, trail
        self.cache: Cache = cache
        self.path = folder / folder.name  # git names a worktree's record after its folder
        self.copied: list[str] = []  # from the operator's checkout
        self.tmp = folder / "tmp"
        self.inputs = folder / "inputs"
        self.record = ws.git_dir / "worktrees" / folder.name

    @cached_property
    def policy(self) -> Policy:
        self.inputs.mkdir(exist_ok=True)
        policy = standard(self.ws, self.folder, self.cache, self.path).allowing("read", [self.inputs])
        policy = git_view.read_only(self.ws, policy, self.folder).allowing("read", [self.path / ".git"])
        return policy.with_env({"CI": "true"}) if self.cache == "checks" else policy

    def run(self, argv: list[str], timeout: float, env: dict[str, str] | None = None) -> Ran:
        ran = process.run(self.policy.with_env(env or {}), argv, timeout, self.trail.pulse)
        redact = self.ws.redactor.text
        return ran._replace(output=redact(ran.output), stdout=redact(ran.stdout))

    def set_up(self) -> None:
        if self.ws.config.setup is None:
            return
        self.trail.doing("setup")
        ran = self.run(process.as_argv(self.ws.config.setup), SETUP_TIMEOUT)
        if ran.status != 0:
            raise SetupFailed(f"`setup` failed ({ran.ending}):\n{trim(ran.output.strip())}")

    def without_source(self) -> Policy:
        """A box that sees neither a checkout nor the repository's history."""
        policy = standard(self.ws, self.folder, self.cache, self.path).allowing("read", [self.inputs])
        return replace(policy.allowing("hide", [self.ws.git_dir]), links={})

    def remove(self) -> None:
        untrusted.remove(self.folder)
        with locks.hold(self.ws.lock("worktrees")):
            # Moved first, so that a kill cannot leave git half a record.
            bin = self.ws.state_dir / "removed-worktree"
            shutil.rmtree(bin, ignore_errors=True)
            with suppress(FileNotFoundError):
                self.record.rename(bin)
            shutil.rmtree(bin, ignore_errors=True)

    def _fill(self, commit: str) -> None:
        git_view.require_supported(self.ws, commit)
        with locks.hold(self.ws.lock("worktrees")) as lock:  # git fails on another's half-written record
            self.ws.git.raw(
                "worktree", "add", "--detach", "--no-checkout", str(self.path), commit, keep=[lock]
            )
        # Nothing untrusted has run here yet, so git still may.
        whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "checkout.workers=0")
        Git(self.path)(*whole, "read-tree", "--reset", "-u", commit)
        if (self.path / ".gitmodules").is_file():
            git_view.fill_submodules(self.ws.git, self.ws.root, commit, self.path)
        for pattern in self.ws.config.copy:
            for source in self.ws.root.glob(pattern.rstrip("/")):
                self._copy(source, self.path / source.relative_to(self.ws.root))

    def _copy(self, source: Path, target: Path) -> None:
        # A candidate may hold a link at or above the target, to have cockpit write through it.
        if target.is_symlink() or not target.resolve().is_relative_to(self.path):
            return
        if target.is_dir() and source.is_dir():  # partly tracked
            for child in source.iterdir():
                self._copy(child, target / child.name)
        elif not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            self.copied.append(str(target.relative_to(self.path)))
            if source.is_dir():
                shutil.copytree(source, target, symlinks=True)
            else:
                shutil.copy2(source, target)


class SetupFailed(Unavailable):
    pass


@contextmanager
def claimed(ws: Workspace, cache: Cache, trail: Trail = SILENT) -> Iterator[Worktree]:
    """An empty folder that recovery leaves alone for as long as this process is using it."""
    tree = Worktree(ws, trees_dir(ws) / f"cockpit-{secrets.token_hex(4)}", cache, trail)
    with locks.hold(ws.lock("worktrees")):
        tree.folder.mkdir()
        claim = locks.hold(tree.folder / "lock")
        claim.__enter__()
    try:
        yield tree
    finally:
        if not (tree.folder / UNSAVED).exists():
            tree.remove()
        claim.__exit__(None, None, None)


@contextmanager
def checkout(ws: Workspace, commit: str, cache: Cache, trail: Trail = SILENT) -> Iterator[Worktree]:
    with claimed(ws, cache, trail) as tree:
        tree._fill(commit)
        yield tree


def trees_dir(ws: Workspace) -> Path:
    ws.work_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    (ws.work_dir / "trees").mkdir(exist_ok=True)
    return ws.work_dir / "trees"


def follow_move(ws: Workspace, name: str) -> None:
    """Fetch a worktree that was made before the repository was moved or renamed."""
    for folder in ws.work_dir.parent.glob(f"*/trees/{name}"):
        pointer = untrusted.read(folder / name, ".git", 10_000) or b""
        if not os.path.exists(pointer.removeprefix(b"gitdir:").strip()):  # else this repository is a copy
            folder.rename(trees_dir(ws) / name)


def abandoned(ws: Workspace) -> list[Worktree]:
    """Worktrees, whole or half made, whose process has died."""
    with locks.hold(ws.lock("worktrees")):
        folders = [*trees_dir(ws).iterdir(), *(ws.git_dir / "worktrees").glob("cockpit-" + "[0-9a-f]" * 8)]
        trees = [Worktree(ws, trees_dir(ws) / name, "agents") for name in {path.name for path in folders}]
        return [tree for tree in trees if not _in_use(tree)]


def _in_use(tree: Worktree) -> bool:
    try:
        return locks.is_held(tree.folder / "lock")
    except OSError:  # the folder is gone, or going
        return False
