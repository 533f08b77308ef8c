"""Moves the trunk by one commit, without touching anything of the operator's."""

import os
from collections.abc import Collection
from pathlib import Path

from cockpit.model.text import one_line
from cockpit.workspace import diffs
from cockpit.workspace.git import Git, identity
from cockpit.workspace.workspace import Workspace

REFUSED = "git refused"
_BUSY = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "index.lock": "another git command",
}


def obstacle(ws: Workspace, parent: str, commit: str) -> str | None:
    """What landing would have to disturb, with the way to clear it."""
    return _obstacle(ws, _checkout(ws), parent, commit)


def _obstacle(ws: Workspace, folder: Path | None, parent: str, commit: str) -> str | None:
    if _being_rebased(ws):
        return f"a rebase of {ws.trunk} is in progress; finish or abort it"
    if folder is None:
        return None
    git = Git(folder)
    own_dir = ws.git_dir if folder / ".git" == ws.git_dir else Path(git("rev-parse", "--absolute-git-dir"))
    for name, what in _BUSY.items():
        if (own_dir / name).exists():
            return f"{what} is in progress in {folder} ({name}); finish or abort it"
    touched = diffs.letters(git, parent, commit)
    edited = {row[3:] for row in git("status", "--porcelain", "-z", "-uno", "--no-renames").split("\0")}
    if clash := [path for path in touched if path in edited]:
        return f"you have uncommitted edits to {_some(clash)}; commit or stash them"
    added = [path for path, letter in touched.items() if letter == "A"]
    if clash := [path for path in added if _in_the_way(folder, path, touched)]:
        return f"it would overwrite your untracked or ignored {_some(clash)}; move that aside"
    return None


def advance(ws: Workspace, parent: str, commit: str, lock: int) -> str | None:
    """None once the trunk is at `commit`. git holds `lock` too, so it finishes even if cockpit is killed."""
    folder = _checkout(ws)
    if blocked := _obstacle(ws, folder, parent, commit):
        return blocked
    env = identity("reviewer") | {"GIT_REFLOG_ACTION": "cockpit"}
    if folder is None:
        done = ws.git.call(
            "update-ref", "-m", "cockpit", f"refs/heads/{ws.trunk}", commit, parent, env=env, keep=[lock]
        )
    elif ws.tip() != parent:
        return "the trunk has just moved"
    else:
        gently = (
            "--ff-only",
            "--no-overwrite-ignore",
            "--no-autostash",
            "--no-verify-signatures",
            "--no-squash",
        )
        done = Git(folder).call("merge", "--quiet", *gently, commit, env=env, keep=[lock])
    return f"{REFUSED}: {one_line(done.stderr.decode(errors='replace'), 300)}" if done.returncode else None


def _checkout(ws: Workspace) -> Path | None:
    return next(
        (path for path, branch in ws.git.checkouts().items() if branch == ws.trunk and path.exists()), None
    )


def _being_rebased(ws: Workspace) -> bool:
    """During a rebase HEAD is detached, so no checkout seems to hold the trunk."""
    names = [*ws.git_dir.glob("rebase-*/head-name"), *ws.git_dir.glob("worktrees/*/rebase-*/head-name")]
    return any(name.read_text("utf-8").strip() == f"refs/heads/{ws.trunk}" for name in names)


def _in_the_way(folder: Path, path: str, touched: Collection[str]) -> bool:
    if os.path.lexists(folder / path):
        return not any(other.startswith(f"{path}/") for other in touched)
    parents = [parent for parent in Path(path).parents if str(parent) not in touched]
    return any((folder / parent).is_symlink() or (folder / parent).is_file() for parent in parents[:-1])


def _some(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
