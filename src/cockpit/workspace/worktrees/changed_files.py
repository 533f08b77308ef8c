"""Tells which of a worktree's files have changed from one moment to the next. Ignored files are not among them."""

import os
from pathlib import Path

from cockpit.box import untrusted
from cockpit.workspace.worktrees import reports, snapshot
from cockpit.workspace.worktrees.worktree import Worktree

MOST = 2000  # the most files whose times are compared; beyond that, only their names are


class ChangedFiles:
    def __init__(self, tree: Worktree) -> None:
        self._tree = tree
        self._before: dict[str, int] | None = None
        # The start time is read from a file, since files get their times from a coarser clock than Python's.
        tree.box.put(tree.inputs / "run-started", b"")
        self._started = tree.box.there(_written_at, tree.inputs, ["run-started"])["run-started"]

    def since_last_call(self) -> set[str]:
        """Returns the paths that were written, added, removed or restored. The first call counts from `__init__`."""
        paths = snapshot.listed(self._tree, "--modified", "--others", "--exclude-standard")
        paths = [path for path in paths if not reports.may_be_one(self._tree, path)]
        now = dict.fromkeys(paths, 0) | self._tree.box.there(_written_at, self._tree.path, paths[:MOST])
        before = self._before
        # On the first call, files that `setup` or `copy` wrote before the start do not count as changed.
        if before is None:
            before = {path: at for path, at in now.items() if 0 < at < self._started}
        self._before = now
        return {path for path, _ in now.items() ^ before.items()}


def _written_at(folder: Path, names: list[str]) -> dict[str, int]:
    found = {}
    for name in names:
        with untrusted.opened(folder, name) as file:
            found[name] = os.fstat(file.fileno()).st_ctime_ns if file else 0
    return found
