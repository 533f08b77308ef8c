"""The pages for the digest and the autonomy level. Each is one document, read again when the workspace changes."""

import time

from textual.geometry import Region

from cockpit.operator.views import autonomy, digest
from cockpit.operator.views.evidence import Section
from cockpit.ui import feed
from cockpit.ui.drawing import documents
from cockpit.ui.drawing.lines import Paragraph, prose
from cockpit.ui.pages.page import Page, Places
from cockpit.ui.panes.reader import Reader
from cockpit.workspace.workspace import Workspace


class Report(Page):
    def __init__(self) -> None:
        self.reader = Reader(type(self).__name__)
        self._origin, self._due = "overview", 0.0
        super().__init__([self.reader])

    def sections(self, ws: Workspace) -> list[Section]:
        """Returns the page's text. It runs on a worker thread."""
        raise NotImplementedError

    def place(self, area: Region) -> Places:
        return {self.reader: area}

    def reveal(self, subject: str) -> None:
        """Clears the document, so that it is read again. Here `subject` names the page to go back to."""
        self._origin, self._due = subject, 0.0
        self.reader.show(prose("Reading…", "muted"))

    def update(self) -> None:
        def show(paragraphs: list[Paragraph]) -> None:
            self.reader.show(paragraphs, keep_place=True)

        if self.cockpit.summary.running and time.monotonic() < self._due:
            return  # A running fire has `update` called every second, which is too often to read the page.
        self._due = time.monotonic() + feed.QUIET
        self.cockpit.read(
            self.reader.title,
            lambda ws: documents.of(self.sections(ws)),
            show,
            failed=lambda why: show(prose(f"It cannot be read: {why}", "bad")),
        )

    def hint_back(self) -> str:
        return "back"

    async def do_back(self) -> None:
        await self.cockpit.show(self._origin)


class Digest(Report):
    _how = ""

    def reveal(self, subject: str) -> None:
        key = self.cockpit.key
        keys = f"{key('show_projects')}, then {key('all_decisions')}"
        self._how = f"To answer them with their evidence, press {keys}."
        super().reveal(subject)

    def sections(self, ws: Workspace) -> list[Section]:
        return digest.sections(ws, self._how)


class Autonomy(Report):
    def sections(self, ws: Workspace) -> list[Section]:
        return level_sections(ws)


def level_sections(ws: Workspace) -> list[Section]:
    return autonomy.sections(autonomy.standing(ws), needs_first=True)
