"""Receipts as git notes. Only the holder of the landing lock may write them."""

from cockpit.git.commands import identity
from cockpit.ledger.facts import Fact
from cockpit.tasks.describe import publishable
from cockpit.workspace.workspace import Workspace

REF = "refs/notes/cockpit"
_NOTES = ("notes", f"--ref={REF}")

_UNSENT = Fact("receipts-unsent", bool)  # the remote lacks some of the receipts


def write(ws: Workspace, commit: str, text: str) -> None:
    # Only the holder of the landing lock writes this ref, so a git lock file on it was left by a crash.
    (ws.git_dir / f"{REF}.lock").unlink(missing_ok=True)
    data = publishable(ws, text).encode()
    ws.git(*_NOTES, "add", "--force", "--file=-", commit, input=data, env=identity("reviewer"))


def noted(ws: Workspace) -> set[str]:
    """Returns the commits that have a receipt."""
    return {row.split()[1] for row in ws.git(*_NOTES, "list").splitlines()}


def follow(ws: Workspace, old: str, new: str) -> None:
    """Copies the receipt of commit `old` to `new`, its rewritten form, and keeps any receipt that `new` has."""
    receipt, present = _read(ws, old), _read(ws, new)
    origin = f"rewritten from {old[:12]} as {new[:12]}"
    if not receipt or origin in present:
        return
    if ws.git.maybe("rev-parse", f"{old}^{{tree}}") == ws.git.tree(new):
        remark = f"{origin}, with the same files"
    else:
        remark = f"! {origin}, so these files together were not checked"
    if receipt in present:  # git already copied the receipt, because `notes.rewriteRef` is set
        write(ws, new, f"{present}\n{remark}")
    else:
        write(ws, new, f"{present}\n\n{receipt}\n{remark}")
    mark_unsent(ws)


def _read(ws: Workspace, commit: str) -> str:
    return ws.git.maybe(*_NOTES, "show", commit) or ""


def are_unsent(ws: Workspace) -> bool:
    return bool(_UNSENT.get(ws.ledger))


def mark_unsent(ws: Workspace, unsent: bool = True) -> None:
    _UNSENT.set(ws.ledger, unsent)
