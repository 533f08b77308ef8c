"""Makes a worktree on a worker, in the same way as at home."""

import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from operator import methodcaller
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

from cockpit.box.network.network import Network
from cockpit.box.policy import Policy
from cockpit.model.hosts import Refusal
from cockpit.rules.reach import Reach
from cockpit.workspace import indexes
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktrees import preparing, snapshot, worktree
from cockpit.workspace.worktrees.box_policy import Cache
from cockpit.workspace.worktrees.remote.mirror import Mirror
from cockpit.workspace.worktrees.worktree import SetupFailed, Worktree


@dataclass(frozen=True)
class Order:
    commit: str
    cache: Cache
    reach: Reach | None
    only_trunk_history: bool
    learning: bool


@dataclass(frozen=True)
class Made:
    """What home must know of a worktree on a worker."""

    folder: Path
    git_dir: Path
    python: str
    policy: Policy
    copied: list[str]
    setup_failure: SetupFailed | None


class RelayedTrail(Trail):
    """Keeps each report, as a call for home to make on the fire's own trail."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[methodcaller] = SimpleQueue()

    def note(self, topic: str, text: str) -> None:
        self._calls.put(methodcaller("note", topic, text))

    def refused(self, refusal: Refusal, *, did_harm: bool) -> None:
        self._calls.put(methodcaller("refused", refusal, did_harm=did_harm))

    def doing(self, text: str) -> None:
        self.is_doing = text
        self._calls.put(methodcaller("doing", text))

    def count_setup(self) -> None:
        self._calls.put(methodcaller("count_setup"))

    def take(self) -> list[methodcaller]:
        return [self._calls.get() for _ in range(self._calls.qsize())]


@contextmanager
def relayed_trail() -> Iterator[RelayedTrail]:
    yield RelayedTrail()


@contextmanager
def ready(mirror: Mirror, order: Order, copies: BinaryIO | None, trail: Trail) -> Iterator[Worktree]:
    """`copies` is an archive of the files under `copy`."""
    for left in worktree.abandoned(mirror):  # Their fires have gone on without them.
        left.remove()
    reach = order.reach and replace(order.reach, trusted=(*order.reach.trusted, *indexes.on_this_machine()))
    with (
        closing(Network(reach)) as network,
        worktree.empty(mirror, order.cache, trail, network=network) as tree,
    ):
        with tempfile.TemporaryDirectory(dir=tree.folder) as unpacked:
            if copies:
                _unpack(copies, unpacked)
            tree.fill(order.commit, Path(unpacked))
        with preparing.prepared(
            tree, order.commit, only_trunk_history=order.only_trunk_history, learning=order.learning
        ):
            yield tree
        snapshot.saved(tree)


def _unpack(copies: BinaryIO, folder: str) -> None:
    with tarfile.open(fileobj=copies) as archive:
        archive.extraction_filter = lambda member, _: member  # They are the operator's own files and links.
        archive.extractall(folder)


def described(tree: Worktree) -> Made:
    return Made(tree.folder, tree.git_dir, sys.executable, tree.policy, tree.copied, tree.setup_failure)
