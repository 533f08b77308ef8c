"""Gives a worktree its own git folder, which holds the trunk's history and no other object of the repository.

Held-out tests are in the repository, as parts of plans and of earlier candidates. Whoever can read its
objects can find them, so a builder's box gets this folder in the repository's place.
"""

import shutil
from pathlib import Path

from cockpit.ledger import locks
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import git_view

REUSED_FOR = 500  # a pack of the trunk's history is reused until the trunk is more commits ahead than this


def confine(ws: Workspace, checkout: Path, record: Path, start: str) -> None:
    """Gives `checkout`, which is at `start`, a git folder in place of `record`. Call before anything runs there."""
    own, tip = checkout.parent / git_view.OWN_GIT, ws.tip()
    packed = _packed_trunk(ws, tip)
    refs = {f"refs/heads/{ws.trunk}": tip, **ws.git.tags_in(tip)}
    draft = own.with_suffix(".partial")
    for folder in ("objects/info", "refs", "info"):
        (draft / folder).mkdir(parents=True)
    ws.git.pack(draft / "objects", [start, *refs.values(), f"^{packed.name}"])
    files = {
        "HEAD": start,
        "config": git_view.settings(ws.git, checkout.parent, without="extensions.refstorage"),
        "packed-refs": "\n".join(f"{target} {name}" for name, target in refs.items()),
        "objects/info/alternates": str(packed),
    }
    for name, text in files.items():
        (draft / name).write_text(f"{text}\n", "utf-8")
    shutil.copy2(record / "index", draft / "index")
    for name in ("shallow", "info/exclude", "info/attributes"):
        if (ws.git_dir / name).is_file():
            shutil.copyfile(ws.git_dir / name, draft / name)
    draft.rename(own)
    (checkout / ".git").write_text(f"gitdir: {own}\n", "utf-8")


def _packed_trunk(ws: Workspace, tip: str) -> Path:
    """Returns a cached folder of git objects with the history of `tip` or a recent ancestor, named for that commit."""
    stores = ws.work_dir / "cache" / "history"
    with locks.hold(ws.lock("history")):
        stores.mkdir(parents=True, exist_ok=True)
        for store in stores.iterdir():
            is_usable = not store.suffix and ws.git.is_ancestor(store.name, tip)
            if is_usable and int(ws.git("rev-list", "--count", f"{store.name}..{tip}")) <= REUSED_FOR:
                return store
        draft = stores / f"{tip}.partial"
        shutil.rmtree(draft, ignore_errors=True)
        ws.git.pack(draft, [tip])
        return draft.rename(stores / tip)
