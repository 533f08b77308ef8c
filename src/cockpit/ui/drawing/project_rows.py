"""Builds the lines that describe each project on the Projects page."""

from collections.abc import Sequence

from cockpit.model.text import count
from cockpit.operator.views.projects import Project
from cockpit.ui.drawing import formats, lines, project_state
from cockpit.ui.drawing.lines import WIDE, Line, Paragraph, Span, prose

LONE = """This project is its own hub. To see several projects here, make a hub and add them:
  cockpit hub init ~/hub
  cockpit -C ~/hub hub add ~/code/web ~/code/api"""


def _columns(width: int) -> dict[str, int]:
    return {"level": 5, "loops": 30 if width >= WIDE else 16, "today": 8, "inbox": 5}


def heading(names: int, width: int) -> Line:
    titles = (lines.cell(title, size) for title, size in _columns(width).items())
    return [*lines.cell("  project", names + 2), *(span for title in titles for span in title), ("week", "")]


def row(name: str, project: Project | None, here: bool, names: int, width: int) -> Line:
    line = [("▸ " if here else "  ", "accent"), *lines.cell(name, names, "bold")]
    if project is None:
        return [*line, ("reading…", "muted")]
    if project.problem:
        return [*line, ("? unknown: ", "warn bold"), (project.problem, "warn")]
    waiting = len(project.decisions)
    cells = [
        (f"L{project.level}", "info"),
        _state(project),
        (_spent([project]), ""),
        (str(waiting), "warn bold" if waiting else "muted"),
    ]
    for (text, role), size in zip(cells, _columns(width).values(), strict=True):
        line += lines.cell(text, size, role)
    moved = "; ".join(project.movement)
    if project.export:
        line.append(("! export  ", "warn"))
    return [*line, (moved, "") if moved else ("no movement", "muted")]


def _state(project: Project) -> Span:
    if any(loop.state == "running" for loop in project.loops):
        return f"● {project.state}", "good"
    if project.paused:
        return f"‖ {project.paused}", "warn"
    return ("○ watching", "") if project.supervisor else ("○ loops off", "warn")


def _spent(projects: Sequence[Project]) -> str:
    totals = [project.today for project in projects if project.today]
    unknown = sum(total.unknown_runs for total in totals) + len(projects) - len(totals)
    cost = sum(total.cost or 0 for total in totals)
    return formats.known_cost(cost, unknown, any(total.estimated for total in totals))


def sums(projects: Sequence[Project], listed: int) -> Line:
    if len(projects) < listed:
        return [(f"{len(projects)} of {listed} read", "muted")]
    unknown = sum(bool(project.problem) for project in projects)
    total = (f"{count(listed, 'project')} · {_spent(projects)} today", "muted")
    return [(f"{unknown} unknown · ", "warn"), total] if unknown else [total]


def trouble(project: Project) -> list[Paragraph]:
    if project.problem:
        fix = f"It is tried again by itself. `cockpit hub remove {project.name}` takes it off the list."
        return [*prose(f"? It cannot be read: {project.problem}", "warn"), *prose(f"\n{fix}", "muted")]
    return prose(f"! {project.export}\n", "warn") if project.export else []


def activity(project: Project) -> list[Paragraph]:
    names = max(len(loop.name) for loop in project.loops)
    rows = [lines.heading("Loops")]
    for loop in project.loops:
        mark, role = project_state.loop_mark(loop)
        said = [(f"{loop.task} " if loop.task else "", "accent"), (loop.detail, "muted")]
        line = [(f"{mark} ", role), *lines.cell(loop.name, names), *lines.cell(loop.state, 7, role), *said]
        rows.append(Paragraph(line, names + 11))
    rows += [lines.BLANK, lines.heading("This week")]
    return rows + prose("\n".join(project.movement) or "Nothing shipped, and no metric moved.")
