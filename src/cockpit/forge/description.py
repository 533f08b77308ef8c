"""Writes a pull request's title and description. In the description, agents' text is formatted as code."""

from cockpit.forge import issues
from cockpit.model.inert import closing_nothing, inert
from cockpit.model.records import Candidate, Plan, Task
from cockpit.model.text import fenced, one_line, trim
from cockpit.rules.metrics import shown
from cockpit.tasks import describe
from cockpit.tasks.publishing import publishable
from cockpit.workspace.workspace import Workspace

BLOCK_LENGTH = 20_000  # The most characters in one code block. GitHub allows 65,536 in a description.
ROWS = 60


def title(ws: Workspace, text: str) -> str:
    return inert(one_line(publishable(ws, text), 120))


def of_candidate(ws: Workspace, task: Task, plan: Plan, candidate: Candidate) -> str:
    issue = issues.number_of(task)
    source = f" It comes from #{issue}." if issue else ""
    parts = [
        f"Task {task.id} of cockpit, which merges `{candidate.commit[:12]}` when its gate opens.{source}",
        f"## Before and after\n\n{_table(ws, candidate)}",
        f"## Contract\n\n{_block(ws, describe.contract_toml(plan.contract), 'toml')}",
        f"## Receipt\n\n{_block(ws, describe.receipt_text(candidate, plan))}",
    ]
    return "\n\n".join(parts)


def of_revert(ws: Workspace, task: Task, candidate: Candidate) -> str:
    opening = f"Takes back task {task.id} of cockpit. Nothing else lands until this is merged or closed."
    return f"{opening}\n\n{_block(ws, candidate.after_ship_failure)}"


def _block(ws: Workspace, text: str, language: str = "") -> str:
    return fenced(closing_nothing(trim(publishable(ws, text), BLOCK_LENGTH)), language)


def _table(ws: Workspace, candidate: Candidate) -> str:
    rows: list[tuple[str, str, str]] = []
    if receipt := candidate.receipt:
        rows += [(f"metric {one.name}", shown(one.before), shown(one.after)) for one in receipt.metrics]
        for kind, results in (("step", receipt.steps), ("check", receipt.checks)):
            rows += [(f"{kind} {result.name}", result.was or "–", result.status) for result in results]
    del rows[ROWS:]
    lines = [f"| {_cell(publishable(ws, name))} | {before} | {after} |" for name, before, after in rows]
    return "\n".join(["| | Before | After |", "| --- | --- | --- |", *lines])


def _cell(name: str) -> str:
    plain = " ".join(name[:100].split()).replace("`", "'").replace("\\", "⧵").replace("|", "\\|")
    return f"`{inert(plain)}`"
