"""Saves an agent's edits with their task, so that no stop or crash loses them."""

from cockpit.model.errors import BadInput
from cockpit.model.records import Work
from cockpit.model.text import trim
from cockpit.workspace import snapshot, untrusted
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktree import Worktree

NOTES_FILE = "notes.md"
NOTES = 8000  # characters


def save(ws: Workspace, tree: Worktree, task_id: str, stage: str, base: str) -> Work:
    """Whatever state the task is in by now: a dropped task's work stays on its ref too."""
    name = "draft" if stage == "plan" else "work"
    work = Work(base, ws.git.commit(snapshot.take(tree), base, f"Saved work of {task_id}", "implementer"))
    ws.git.keep(f"{task_id}/{name}", work.commit)
    with ws.ledger.tasks.edit(task_id) as task:
        setattr(task, name, work)
        if stage != "plan":
            task.notes = trim(ws.redactor.text(_notes(tree)), NOTES) or task.notes
    snapshot.saved(tree)
    return work


def _notes(tree: Worktree) -> str:
    try:
        return (untrusted.read(tree.tmp, NOTES_FILE, 100 * NOTES) or b"").decode(errors="replace")
    except BadInput:
        return ""
