"""The doctor's page: it tests everything that a fire needs, and shows each result as it arrives."""

import threading
import time
from collections.abc import Callable

from textual.app import ComposeResult
from textual.timer import Timer

from cockpit.model.evidence import Result
from cockpit.model.text import count
from cockpit.operator.setup.doctor import examine_for_the_screen, worst_first
from cockpit.ui.drawing import formats, lines
from cockpit.ui.drawing.lines import Line, Paragraph, prose
from cockpit.ui.pages.login_page import LoginPage
from cockpit.ui.panes.pane import Panel
from cockpit.ui.panes.reader import Reader
from cockpit.workspace.trail import Telling
from cockpit.workspace.workspace import Workspace

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
CLEAN_UP = 5.0  # the most seconds that closing the page waits for a running check to remove its worktree


class _GivenUp(Exception):
    """Is raised inside a running check, to end it when the page closes."""


class _Progress(Telling):
    def __init__(self, tell: Callable[[str], object]) -> None:
        super().__init__(tell)
        self.unwanted, self.over = threading.Event(), threading.Event()

    def pulse(self) -> None:
        if self.unwanted.is_set():
            raise _GivenUp


class Doctor(LoginPage):
    def __init__(self) -> None:
        self.state = Panel("Doctor", self._state, id="state")
        self.findings = Reader("Findings")
        self._results: list[Result] = []
        self._progress: _Progress | None = None
        self._timer: Timer | None = None
        self._doing, self._since, self._tried = "", 0.0, False
        super().__init__(self.findings)

    def compose(self) -> ComposeResult:
        yield from (self.state, self.findings)

    def reveal(self, subject: str) -> None:
        self._tried = self._progress is not None

    def update(self) -> None:
        if self._tried:
            return
        app = self.cockpit
        self.look_for_logins()
        self._tried, self._results = True, []
        self._progress = progress = _Progress(lambda text: app.call_later(self._now_doing, text))
        self._timer = self.set_interval(0.2, self.state.redraw)
        self._now_doing("the config")
        self.findings.show(prose("Findings appear here as they come.", "muted"))

        def work(ws: Workspace) -> None:
            try:
                for result in examine_for_the_screen(ws, progress):
                    app.call_later(self._add, result)
            except _GivenUp:
                pass
            finally:
                progress.over.set()

        app.read("doctor", work, self._ended, failed=self._ended)

    def signed_in(self) -> None:
        super().signed_in()
        self.reveal("again")
        self.update()

    def hint_back(self) -> str:
        return "back" if self.zoomed else "overview"

    def on_unmount(self) -> None:
        if self._progress:
            self._progress.unwanted.set()
            self._progress.over.wait(CLEAN_UP)

    def _now_doing(self, text: str) -> None:
        self._doing, self._since = text, time.monotonic()

    def _add(self, result: Result) -> None:
        self._results.append(result)
        summary, details = [], []  # Details come last, so that they push no finding out of view.
        for one in worst_first(self._results):
            first, *rest = lines.paragraphs(one.detail or one.status, "muted" if one.status == "pass" else "")
            summary.append(Paragraph([formats.symbol(one.status), (f" {one.name}  ", "bold"), *first], 4))
            if rest:
                details += [lines.BLANK, lines.heading(one.name)]
                details += map(Paragraph, rest)
        self.findings.show(summary + details, keep_place=True)
        self.cockpit.redraw()

    def _ended(self, problem: str | None) -> None:
        if problem:
            self._add(Result("doctor", "fail", problem))
        if self._timer:
            self._timer.stop()
        self._progress = None

    def _state(self, width: int) -> list[Line]:
        key, summary = self.cockpit.key, self.cockpit.summary
        statuses = [one.status for one in self._results]
        failed, unknown = statuses.count("fail"), statuses.count("unknown")
        if self._progress:
            waited = time.monotonic() - self._since
            spinner = (f"{SPINNER[int(waited * 5) % len(SPINNER)]} ", "accent")
            doing = formats.progress(self._doing)
            head = [spinner, ("Trying ", ""), *doing, (f"  {formats.age(waited)}", "muted")]
        elif failed:
            head = [(f"✗ {count(failed, 'thing')} to fix. Press {key('doctor')} to try again.", "bad bold")]
        elif unknown:
            head = [(f"? Nothing failed; {count(unknown, 'finding')} to read.", "warn bold")]
        else:
            head = [("✓ All that a fire needs is there.", "good bold")]
        if not summary.open_tasks:
            step = f"Press {key('add_task')} to add a task."
        elif summary.status.supervisor:
            step = f"Press {key('show_overview')} to watch the loops."
        else:
            step = f"Press {key('start')} to start the loops."
        return lines.wrapped([head, *self.login_offer(), [("▸ ", "accent bold"), (step, "bold")]], width, 2)
