"""The level in force, its two figures, and what the next level needs."""

from cockpit.operator.views import autonomy
from cockpit.operator.views.evidence import Section
from cockpit.ui.pages.report import Report
from cockpit.workspace.workspace import Workspace


class Autonomy(Report):
    def sections(self, ws: Workspace) -> list[Section]:
        return level_sections(ws)


def level_sections(ws: Workspace) -> list[Section]:
    """Puts what the next level needs before the layers, which can fill a screen."""
    level, *rest = autonomy.sections(autonomy.standing(ws))
    return [level, *sorted(rest, key=lambda section: not section.title.endswith("needs"))]
