"""Supplies clean checkouts, so that files that one command changed cannot affect the next command's result."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cockpit.model.errors import Unavailable
from cockpit.model.text import one_line
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import placing, reports
from cockpit.workspace.worktrees.worktree import Worktree

TIMEOUT = 600
# Prints two checksums: one of the edits to tracked files, and one of the names of new files.
_STATE = '{ git diff HEAD -- "$@" | cksum; git ls-files --others --exclude-standard -- "$@" | cksum; }'
# Runs `_STATE` only if a file here or in $2 is newer than the file $1, since it makes git read all of a new checkout.
_STATE_IF_WRITTEN = (
    f'new=$(find . "$2" -cnewer "$1" 2>/dev/null | head -n 1); shift 2; test -z "$new" || {_STATE}'
)
_UNCHANGED = [["4294967295", "0"]] * 2  # what `_STATE` prints if no file is edited or new

# Checks out the git tree $2. The worktree's own index is read-only, so this works on a copy of it, $1.
_SWAP = """set -e
test -e "$1" || cp -p "$(git rev-parse --git-path index)" "$1"
GIT_INDEX_FILE=$1 git read-tree --reset -u "$2"
"""

State = list[list[str]]


class CleanCheckouts:
    """Supplies worktrees of one commit in which `setup` has run. Each is reused until a command changes it."""

    def __init__(self, ws: Workspace, commit: str, trail: Trail, stack: ExitStack, learning: bool) -> None:
        self._learning = learning
        self.ws, self.commit, self._trail, self._stack = ws, commit, trail, stack
        self._tree: Worktree | None = None
        self._after_setup = _UNCHANGED

    def unedited(self) -> Worktree:
        """Returns a worktree whose tracked files are unchanged. It may hold files that an earlier check built."""
        return self._reuse_unless(lambda state: state[0] != self._after_setup[0])

    def fresh(self) -> Worktree:
        """Returns a worktree with no edited or new file, except ignored ones such as a compiler's cache."""
        return self._reuse_unless(lambda state: state != self._after_setup)

    def untouched(self) -> Worktree:
        """Returns a worktree in which nothing has been written since the setup."""
        return self._reuse_unless(lambda state: True)

    def discard(self) -> None:
        self._stack.close()
        self._tree = None

    @contextmanager
    def swapped(self, other: str) -> Iterator[Worktree]:
        """Yields the worktree with the files of the tree or commit `other`, without running `setup` again."""
        tree = self.unedited()
        tree.bring(other)
        self._swap(tree, other)
        yield tree
        self._swap(tree, self.commit)

    def _swap(self, tree: Worktree, files: str) -> None:
        argv = ["/bin/sh", "-c", _SWAP, "sh", str(tree.tmp / "swapped-index"), self.ws.git.tree(files)]
        ran = tree.run(argv, TIMEOUT, policy=tree.plain_policy)
        if ran.status != 0:
            raise Unavailable(f"the worktree's files could not be changed: {one_line(ran.output, 300)}")

    def _reuse_unless(self, is_changed: Callable[[State], bool]) -> Worktree:
        if tree := self._tree:
            state = self._state(
                tree, _STATE_IF_WRITTEN, str(tree.inputs / "set-up"), str(_overlays_writes(tree))
            )
            if not (state and is_changed(state)):
                return tree
        self.discard()
        ready = placing.ready(self.ws, self.commit, "checks", self._trail, learning=self._learning)
        tree = self._stack.enter_context(ready)
        if self.ws.config.installs or self.ws.config.copy:
            self._after_setup = self._state(tree, _STATE) or _UNCHANGED
        tree.box.put(tree.inputs / "set-up", b"")  # Later writes are found by being newer than this file.
        self._tree = tree
        return tree

    def _state(self, tree: Worktree, script: str, *arguments: str) -> State:
        left_out = [f":(exclude,literal){path}" for path in reports.of_all_checks(tree)]
        policy = tree.plain_policy.with_access("read", [_overlays_writes(tree)])
        ran = tree.run(["/bin/sh", "-c", script, "sh", *arguments, ".", *left_out], TIMEOUT, policy=policy)
        return [line.split() for line in ran.stdout.splitlines()]


def _overlays_writes(tree: Worktree) -> Path:
    """Returns the folder that gets what boxes write among the dependencies. Without overlays it does not exist."""
    return tree.policy.overlays.writes if tree.policy.overlays else tree.inputs / "no-overlays"


@contextmanager
def of(ws: Workspace, commit: str, trail: Trail, *, learning: bool = False) -> Iterator[CleanCheckouts]:
    with ExitStack() as stack:
        yield CleanCheckouts(ws, commit, trail, stack, learning)
