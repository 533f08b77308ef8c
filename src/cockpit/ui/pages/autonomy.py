"""The page that shows the autonomy level, the figures on which it depends, and what the next level needs."""

from cockpit.operator.views import autonomy
from cockpit.operator.views.evidence import Section
from cockpit.ui.pages.report import Report
from cockpit.workspace.workspace import Workspace


class Autonomy(Report):
    def sections(self, ws: Workspace) -> list[Section]:
        return level_sections(ws)


def level_sections(ws: Workspace) -> list[Section]:
    return autonomy.sections(autonomy.standing(ws), needs_first=True)
