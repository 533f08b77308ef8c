"""The digest, the spend and the autonomy level. Each is one document, read again when the workspace changes."""

import time

from textual.app import ComposeResult

from cockpit.operator.views import autonomy, digest, spend
from cockpit.ui import feed
from cockpit.ui.drawing import documents, lines, spend_rows
from cockpit.ui.drawing.lines import Paragraph, prose
from cockpit.ui.pages.page import Page
from cockpit.ui.panes.reader import Reader
from cockpit.workspace.workspace import Workspace

DAYS = 30


class Report(Page):
    def __init__(self) -> None:
        self.reader = Reader(type(self).__name__)
        self._origin, self._due = "overview", 0.0
        super().__init__(self.reader)

    def text(self, ws: Workspace) -> list[Paragraph]:
        """Runs in a worker."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self.reader

    def reveal(self, subject: str) -> None:
        """Clears the document, so that it is read again. Here `subject` names the page to go back to."""
        self._origin, self._due = subject, 0.0
        self.reader.show(prose("Reading…", "muted"))

    def update(self) -> None:
        def show(paragraphs: list[Paragraph]) -> None:
            self.reader.show(paragraphs, keep_place=True)

        if self.cockpit.summary.running and time.monotonic() < self._due:
            return  # A running fire has `update` called every few seconds, which is too often to read the page.
        self._due = time.monotonic() + feed.QUIET
        self.cockpit.read(
            self.reader.title,
            self.text,
            show,
            failed=lambda why: show(prose(f"It cannot be read: {why}", "bad")),
        )

    def hint_back(self) -> str:
        return "back"

    async def action_back(self) -> None:
        await self.cockpit.show(self._origin)


class Digest(Report):
    _how = ""

    def reveal(self, subject: str) -> None:
        key = self.cockpit.key
        keys = f"{key('show_projects')}, then {key('all_decisions')}"
        self._how = f"To answer them with their evidence, press {keys}."
        super().reveal(subject)

    def text(self, ws: Workspace) -> list[Paragraph]:
        return documents.of(digest.sections(ws, self._how))


class Spend(Report):
    def text(self, ws: Workspace) -> list[Paragraph]:
        found = spend.report(ws, DAYS)
        return [lines.heading(f"The last {DAYS} days"), *spend_rows.report(found)]


class Autonomy(Report):
    def text(self, ws: Workspace) -> list[Paragraph]:
        return level(ws)


def level(ws: Workspace) -> list[Paragraph]:
    return documents.of(autonomy.sections(autonomy.standing(ws), needs_first=True))
