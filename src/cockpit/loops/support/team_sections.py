"""The parts of a prompt that pass on the team's guides, rules and skills, as the trunk has them."""

import re
from collections.abc import Sequence

from cockpit.model.records import Task
from cockpit.model.text import fenced, one_line, trim
from cockpit.workspace.team_setup import Guide, TeamSetup
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees.worktree import Worktree

FOLDER = "team"
# The most characters that are quoted of the guides for everything, and of those for some files. The rest are named.
EVERYWHERE, SOME_FILES = 60_000, 16_000
LISTED = 150


def sections(tree: Worktree, tip: str, task: Task | None) -> dict[str, str]:
    team, folder = TeamSetup(tree.ws, tip), tree.inputs / FOLDER
    for path, content, is_program in team.files():
        if ".." not in path.split("/"):
            tree.box.put(folder / path, content, mode=0o755 if is_program else 0o644)

    paths, room = _paths_of(tree.ws, task) if task else [], {False: EVERYWHERE, True: SOME_FILES}
    quoted, named = list[str](), list[str]()
    for guide in sorted(team.guides, key=lambda guide: not _concerns(guide, paths)):
        is_partial = bool(guide.applies_to)
        title = one_line(guide.path) + (
            f", for {one_line(', '.join(guide.applies_to), 300)}" if is_partial else ""
        )
        if guide.text.strip() and (len(guide.text) <= room[is_partial] or not (quoted or is_partial)):
            quoted.append(f"{title}:\n{fenced(trim(guide.text, EVERYWHERE), 'markdown')}")
        if len(guide.text) > room[is_partial]:
            named.append(f"- {title}")
        else:
            room[is_partial] -= len(guide.text)
    if named:
        quoted.append(
            "\n".join([f"Read each of these in {folder} before you work on what it covers:", *named[:LISTED]])
        )

    skills = [
        f"- {skill.name}: {skill.description} ({folder / skill.path})" for skill in team.skills[:LISTED]
    ]
    how = (
        "When one of these fits your work, read its file and follow it. Use these copies, not the checkout's."
    )
    return {
        "The repository's own guide for agents": "\n\n".join(quoted),
        "The repository's skills": "\n".join([how, *skills]) if skills else "",
    }


def _paths_of(ws: Workspace, task: Task) -> list[str]:
    plan = ws.ledger.plans.find(task.plan)
    candidate = ws.ledger.candidates.find(task.candidate)
    return [*(plan.contract.scope if plan else ()), *(candidate.paths if candidate else ())]


def _concerns(guide: Guide, paths: Sequence[str]) -> bool:
    """Whether the guide may cover one of these paths or globs. Only what comes before a wildcard is compared."""
    covered, touched = (
        [re.split(r"[*?\[{]", glob.lstrip("/"))[0] for glob in globs] for globs in (guide.applies_to, paths)
    )
    return not covered or any(
        one.startswith(other) or other.startswith(one) for one in covered for other in touched
    )
