"""Adds rule documents, skills, context and memory to a prompt, from the hub's export and from the project itself."""

from cockpit.hub import export, memory
from cockpit.loops.support.running_fire import RunningFire
from cockpit.model.text import fenced, trim
from cockpit.workspace.worktrees.worktree import Worktree

RULES = 12_000  # the most characters of rule documents that a prompt quotes; the agent gets the files too
CONTEXT = 8_000
SKILLS = 40


def sections(fire: RunningFire, tree: Worktree, tip: str) -> dict[str, str]:
    found = _sections(tree, export.committed(fire.ws, tip), "project", "This project's")
    copy = export.copy_of(fire.ws)
    if copy is None:
        return found
    if copy.problem:
        fire.note("export", export.notice(fire.ws))
    return _sections(tree, copy.files, "hub", "The hub's") | found


def _sections(tree: Worktree, files: export.Files, folder_name: str, whose: str) -> dict[str, str]:
    """Copies `files` to the run's inputs folder, and returns the prompt's sections about them, by title."""
    folder = tree.inputs / folder_name
    for name, data in files.items():
        tree.box.put(folder / name, data)

    def quoted(names: list[str], limit: int) -> str:
        texts = [files[name].decode("utf-8-sig", "replace").strip() for name in names if name in files]
        text = "\n\n".join(texts)
        whole = f"\nThis is cut short; all of it is in {folder}." if len(text) > limit else ""
        return text and fenced(trim(text, limit), "markdown") + whole

    rules = [name for name in files if name.startswith("rules/")]
    in_skills = [name for name in files if name.startswith("skills/")]
    skills = [name for name in in_skills if name.count("/") == 1 or name.endswith("/SKILL.md")]
    return {
        f"{whose} rules": quoted(rules, RULES),
        f"{whose} notes on this project": quoted([export.PACK], CONTEXT),
        f"{whose} memory": quoted([export.MEMORY], memory.CHARACTERS),
        f"{whose} skills, to read when one fits": "\n".join(f"- {folder / name}" for name in skills[:SKILLS]),
    }
