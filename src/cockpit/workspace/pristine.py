"""Keeps what one command changed out of the next one's verdict."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cockpit.workspace import worktree
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktree import Worktree

TIMEOUT = 600
_STATE = '{ git status --porcelain -- "$@"; git diff -- "$@"; } | cksum'
# git reads every file of a new checkout to answer, so it is asked only once something has been written.
_STATE_IF_WRITTEN = f'stamp=$1; shift; test -z "$(find . -cnewer "$stamp" | head -n 1)" || {_STATE}'


class Pristine:
    """Checkouts of one commit, set up. A new one is made only once a command has changed the last."""

    def __init__(self, ws: Workspace, commit: str, trail: Trail, stack: ExitStack) -> None:
        self.ws, self._commit, self._trail, self._stack = ws, commit, trail, stack
        self._tree: Worktree | None = None
        self._after_setup = ""

    def latest(self) -> Worktree:
        """As the last command left it."""
        return self._tree or self.fresh()

    def fresh(self) -> Worktree:
        """Ignored files, such as a compiler's cache, do not count as a change."""
        if self._tree is None or self._changed(self._tree):
            self._stack.close()
            tree = self._tree = self._stack.enter_context(
                worktree.checkout(self.ws, self._commit, "checks", self._trail)
            )
            tree.set_up()
            untouched = self.ws.config.setup is None and not self.ws.config.copy
            self._after_setup = _NOTHING if untouched else self._ask(tree, _STATE)
            tree.inputs.mkdir(exist_ok=True)
            (tree.inputs / "set-up").touch()
        return self._tree

    def _changed(self, tree: Worktree) -> bool:
        return self._ask(tree, _STATE_IF_WRITTEN, str(tree.inputs / "set-up")) not in ("", self._after_setup)

    def _ask(self, tree: Worktree, script: str, *arguments: str) -> str:
        reports = [
            f":(exclude,literal){check.junit}" for check in self.ws.config.checks.values() if check.junit
        ]
        ran = tree.run(["/bin/sh", "-c", script, "sh", *arguments, ".", *reports], TIMEOUT)
        return " ".join(ran.stdout.split())


_NOTHING = "4294967295 0"  # the checksum of no output


@contextmanager
def checkouts(ws: Workspace, commit: str, trail: Trail) -> Iterator[Pristine]:
    with ExitStack() as stack:
        yield Pristine(ws, commit, trail, stack)
