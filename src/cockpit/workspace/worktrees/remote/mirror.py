"""A worker's copy of a project: the commits that it was sent, with no remote, no credential and no ledger."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from cockpit.config.schema import Config
from cockpit.git.commands import Git, GitError
from cockpit.ledger import locks
from cockpit.model.text import one_line
from cockpit.workspace.repository import user_state_dir
from cockpit.workspace.workspace import Workspace

REMEMBERED = 100  # how many of the latest commits that it was sent the worker tells home of
_SENT = "refs/cockpit/sent"


@dataclass(frozen=True)
class Project:
    """All that a worker is told of a project."""

    name: str
    config: Config
    trunk: str
    tip: str
    tags: dict[str, str]
    git_settings: dict[str, str]
    git_files: dict[str, bytes]  # by their paths in the git folder
    variables: dict[str, str]  # those under `box.pass_env`


class Mirror(Workspace):
    def __init__(self, project: Project) -> None:
        folder = user_state_dir() / "mirrors" / project.name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.changing = folder.with_suffix(".lock")
        with locks.hold(self.changing):
            _set_up(Git(folder), project)
        super().__init__(folder)
        self.project, self.trunk, self._loaded = project, project.trunk, (b"", project.config)

    def tip(self) -> str:
        return self.project.tip


def _set_up(git: Git, project: Project) -> None:
    if not (git.folder / ".git" / "info").exists():
        hashes = "sha256" if len(project.tip) == 64 else "sha1"
        # HEAD names a branch that never gets a commit, so that the trunk's ref may be moved.
        git("init", "--quiet", "--template=", "--initial-branch=cockpit-mirror", f"--object-format={hashes}")
        (git.folder / ".git" / "info").mkdir()
    for key, value in project.git_settings.items():
        if git.settings.get(key) != value:
            git("config", key, value)
    for name, content in project.git_files.items():
        file = git.folder / ".git" / name
        if not content:
            file.unlink(missing_ok=True)
        elif not file.exists() or file.read_bytes() != content:
            file.write_bytes(content)


@contextmanager
def opened(project: Project) -> Iterator[Mirror]:
    os.environ.update(project.variables)  # This process serves one fire only.
    yield Mirror(project)


def holdings(mirror: Mirror) -> list[str]:
    """Returns commits that are here with all their history."""
    return list(dict.fromkeys(mirror.git("for-each-ref", "--format=%(objectname)").split()))


def receive(mirror: Mirror, pack: BinaryIO | None, commit: str | None) -> None:
    """Stores the pack, and then the refs that show what is now here."""
    git, project = mirror.git, mirror.project
    if pack and (done := git.call("index-pack", "--stdin", input=pack)).returncode:
        raise GitError(f"the worker's git refused a pack: {one_line(done.stderr.decode(errors='replace'))}")
    with locks.hold(mirror.changing):
        rows = git("for-each-ref", "--sort=-committerdate", "--format=%(refname) %(objectname)").splitlines()
        present = dict(row.split() for row in rows)
        sent = [name for name in present if name.startswith(_SENT)]
        wanted = {name: present[name] for name in sent[:REMEMBERED]} | project.tags
        wanted[f"refs/heads/{project.trunk}"] = project.tip
        if commit:
            wanted[f"{_SENT}/{commit}"] = commit
        changes = [f"delete {name}\n" for name in present if name not in wanted]
        changes += [f"update {name} {id}\n" for name, id in wanted.items() if present.get(name) != id]
        if changes:
            git("update-ref", "--stdin", input="".join(changes).encode())
        if len(sent) > REMEMBERED:  # Each pack that arrives slows git a little, until they are joined.
            git("-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")
