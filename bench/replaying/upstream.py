"""The history that is replayed, in a clone of its own."""

import tomllib
from pathlib import Path
from typing import Any

from replaying import dependencies
from replaying.brief import Brief, Change
from replaying.commands import cockpit, git, git_paths

Table = dict[str, Any]


class Upstream:
    def __init__(self, repository: Path, folder: Path) -> None:
        self.folder = folder
        git(folder.parent, "clone", "--quiet", str(repository), str(folder))
        # With one branch and no remote, `cockpit init` can only take the commit that is checked out.
        git(folder, "remote", "remove", "origin")
        git(folder, "branch", "--move", "--force", "main")
        git(folder, "tag", "--force", "replayed-history")  # keeps the later commits when `main` goes back

    def parent(self, commit: str) -> str:
        return git(self.folder, "rev-parse", f"{commit}^").strip()

    def proposed_config(self, commit: str) -> Table:
        """What `cockpit init` writes for this commit."""
        self._check_out(commit)
        cockpit(self.folder, "init", "--yes")
        return tomllib.loads((self.folder / "cockpit.toml").read_text())

    def brief(self, commit: str) -> Brief:
        """Leaves the commit checked out, for the agent to copy from."""
        self._check_out(commit)
        listed = git_paths(self.folder, "diff", "--no-renames", "--name-status", f"{commit}^", commit)
        statuses = dict(zip(listed[1::2], listed[::2], strict=True))
        changes = [self._change(commit, path, status) for path, status in statuses.items()]
        subject = git(self.folder, "log", "-1", "--format=%s", commit).strip()
        added = {name for change in changes for name in self._added_packages(commit, change)}
        return Brief(commit, subject, str(self.folder), changes, sorted(added))

    def _check_out(self, commit: str) -> None:
        git(self.folder, "checkout", "--quiet", "--force", "-B", "main", commit)

    def _change(self, commit: str, path: str, status: str) -> Change:
        if status == "D":
            return Change(path, "deleted", [])
        diff = git(self.folder, "diff", "--unified=0", f"{commit}^", commit, "--", f":(literal){path}")
        lines = diff.partition("\n@@")[2].split("\n")
        added = [line[1:] for line in lines if line.startswith("+")]
        if status == "A":
            return Change(path, "added", added)
        only_gains = added and not any(line.startswith("-") for line in lines)
        return Change(path, "extended" if only_gains else "rewritten", added)

    def _added_packages(self, commit: str, change: Change) -> set[str]:
        if change.kind == "deleted":
            return set()
        after = dependencies.named_in(change.path, git(self.folder, "show", f"{commit}:{change.path}"))
        if not after or change.kind == "added":
            return after
        return after - dependencies.named_in(
            change.path, git(self.folder, "show", f"{commit}^:{change.path}")
        )
