"""What an agent leaves in its worktree that does not belong in a commit, or cannot be in one."""

import posixpath
from collections.abc import Callable, Sequence

from cockpit.model.evidence import LeftOut
from cockpit.rules.paths import is_source, is_test, matches

_DEBRIS = ("nohup.out", "*.swp", "*.swo", ".#*", "*.stackdump", "hs_err_pid*", "npm-debug.log*", "Thumbs.db")
# Tests may keep such files as fixtures, so among tests `x.bak` is debris only if `x` exists too.
_SCRATCH = ("*.orig", "*.rej", "*.bak", "*~", "*.log", "*.pid", "*.tmp")
CORE_DUMPS = ("core", "core.[0-9]*", "*.core")
# Ignored folders that tools write, and that nobody edits by hand.
OUTPUT = (
    *(".*/", "node_modules/", "__pycache__/", "*.egg-info/", "venv/", "env/", "vendor/", "/tmp/"),
    *("dist/", "/build/", "_build/", "/out/", "target/", "coverage/", "htmlcov/", "/site/"),
)
_WORDS = {
    "ignored": "git ignores it",
    "submodule": "it is inside a submodule",
    "debris": "it looks like debris",
}


def is_debris(path: str, scope: Sequence[str], exists: Callable[[str], bool]) -> bool:
    """Whether the file's name marks it as debris. A file whose exact path is in `scope` is never debris."""
    if path in scope:
        return False
    name = posixpath.basename(path)
    beside_its_original = exists(path[:-1] if path.endswith("~") else posixpath.splitext(path)[0])
    return matches(_DEBRIS, name) or (matches(_SCRATCH, name) and (beside_its_original or not is_test(path)))


def leads_outside(link: str, target: str) -> bool:
    """Whether a symbolic link leads out of the repository, so that it would differ in every other checkout."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(link), target)).startswith(("/", "../"))


def is_work(left_out: LeftOut, listed: Sequence[str]) -> bool:
    """Whether the change may be incomplete without this file. `listed` is what the builder says that it built."""
    if left_out.path in listed or left_out.why == "submodule":
        return True
    return left_out.why == "ignored" and is_source(left_out.path)


def described(left_out: LeftOut) -> str:
    return f"{left_out.path} is not in the commit: {_WORDS[left_out.why]}"
