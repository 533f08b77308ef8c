"""Decides whether a worktree is made at home or on a worker, and gets it ready there."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path

from cockpit.git.commands import Git
from cockpit.workspace import hosts
from cockpit.workspace.trail import SILENT, Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import preparing, worktree
from cockpit.workspace.worktrees.box_policy import Cache
from cockpit.workspace.worktrees.worktree import Worktree


@contextmanager
def ready(
    ws: Workspace,
    commit: str,
    cache: Cache,
    trail: Trail = SILENT,
    *,
    only_trunk_history: bool = False,
    setup_may_fail: bool = False,
    learning: bool = False,
    at_home: bool = False,
) -> Iterator[Worktree]:
    """Yields a checkout of `commit` that has its dependencies, and in which `setup` has run.

    Raises `SetupFailed`, or with `setup_may_fail` leaves that error in the worktree's `setup_failure`.
    """
    if ws.config.installs and ws.config.box.is_closed and not learning and hosts.learnt(ws) is None:
        with ready(ws, ws.tip(), "checks", trail, setup_may_fail=True, learning=True, at_home=at_home):
            pass  # No fire has measured the trunk yet, so the hosts that the installs need are learnt first.

    with ExitStack() as stack:
        if uses_workers(ws) and not at_home:
            from cockpit.workspace.worktrees.remote import hosting, seats
            from cockpit.workspace.worktrees.remote import tree as remote

            seat = stack.enter_context(seats.taken(ws, trail))
            trail.placed(seat.worker.name)
            order = hosting.Order(
                commit, cache, hosts.reach(ws, learning=learning), only_trunk_history, learning
            )
            tree = stack.enter_context(remote.ready(ws, seat, order, trail))
        else:
            trail.placed(None)
            tree = stack.enter_context(worktree.checkout(ws, commit, cache, trail, learning=learning))
            stack.enter_context(
                preparing.prepared(tree, commit, only_trunk_history=only_trunk_history, learning=learning)
            )
        if tree.setup_failure and not setup_may_fail:
            raise tree.setup_failure
        yield tree


@contextmanager
def on_one_machine(ws: Workspace, trail: Trail) -> Iterator[None]:
    """Makes sure that the worktrees which are made in the block are all on the same worker."""
    with ExitStack() as stack:
        if uses_workers(ws):
            from cockpit.workspace.worktrees.remote import seats

            stack.enter_context(seats.taken(ws, trail))
        yield


def uses_workers(ws: Workspace) -> bool:
    return bool(ws.config.workers) and not why_not_on_workers(ws)


def why_not_on_workers(ws: Workspace) -> str | None:
    """Returns what the trunk has that does not travel in a pack, if anything."""
    return _untravelled(ws.root, ws.tip())


@lru_cache(8)
def _untravelled(root: Path, tip: str) -> str | None:
    git = Git(root)
    if git.entries(tip, ".gitmodules"):
        return "submodules"
    return "files in LFS" if git.matching(tip, "filter=lfs", ["*.gitattributes"]) else None
