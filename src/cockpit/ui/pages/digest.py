"""The page that shows today's digest, brought up to date."""

from cockpit.operator.views import digest
from cockpit.operator.views.evidence import Section
from cockpit.ui.pages.report import Report
from cockpit.workspace.workspace import Workspace


class Digest(Report):
    _how = ""

    def reveal(self, subject: str) -> None:
        key = self.cockpit.key
        keys = f"{key('show_projects')}, then {key('all_decisions')}"
        self._how = f"To answer them with their evidence, press {keys}."
        super().reveal(subject)

    def sections(self, ws: Workspace) -> list[Section]:
        return digest.sections(ws, self._how)
