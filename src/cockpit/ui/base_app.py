"""The base class of the app: the methods that panes, dialogs and pages may call. `app.py` subclasses it."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from textual.app import App

from cockpit.model.errors import BadInput
from cockpit.model.records import Decision
from cockpit.operator.views.overview import Summary
from cockpit.ui import keyboard, keymap, theming
from cockpit.ui.actions import BoundAction
from cockpit.ui.bell import Bell
from cockpit.ui.feed import Feed, News
from cockpit.ui.watcher import Watcher
from cockpit.ui.workers import Failed, Job, JobQueue
from cockpit.workspace.workspace import Workspace

T = TypeVar("T")


class BaseApp(App[None]):
    def __init__(self, ws: Workspace, first_page: str) -> None:
        super().__init__(driver_class=keyboard.Driver)
        self.ws = ws  # The screen's thread uses only the paths and config of `ws`. Workers open the ledger.
        self.page_name = first_page
        self.switched_project = False
        self.news: News | None = None
        self.feed: Feed | None = None
        self.watcher = Watcher()
        self.drafts: dict[str, str] = {}  # what the operator typed and cockpit has not accepted yet
        self.acting = JobQueue(self.call_later)
        self.reading: dict[str, JobQueue] = {}  # one queue for each `topic` that is passed to `read`
        self._bell = Bell()
        self.setting_problems: list[str] = []
        self.keymap = self._setting(lambda: keymap.load(theming.config_dir() / "keys.toml"), keymap.Keymap)
        self.scheme = self._setting(theming.chosen, theming.default)
        # Assigning `self.theme` would have every stylesheet parsed a second time before the first frame.
        self.register_theme(theme := self.scheme.for_textual())
        self.set_reactive(App.theme, theme.name)
        self.stylesheet.set_variables(self.get_css_variables())

    def _setting(self, load: Callable[[], T], default: Callable[[], T]) -> T:
        try:
            return load()
        except BadInput as error:
            self.setting_problems.append(str(error))
            return default()

    @abstractmethod
    def redraw(self) -> None:
        """Repaints whatever has changed in the header, the page and the footer."""

    @abstractmethod
    def say(self, text: str, role: str = "good") -> None:
        """Shows a message above the footer. An empty text clears it."""

    @abstractmethod
    async def show(self, name: str, subject: str | None = None) -> None:
        """Switches to the page called `name`, and passes `subject`, if given, to that page's `reveal`."""

    @abstractmethod
    async def switch(self, ws: Workspace, page: str = "overview") -> None:
        """Switches to `ws`. The caller must already have loaded its config."""

    @abstractmethod
    def actions_here(self) -> list[BoundAction]:
        """Returns the actions that apply on the current page and pane."""

    @property
    def summary(self) -> Summary:
        assert self.news
        return self.news.summary

    def key(self, action: str) -> str:
        return self.keymap.label(action)

    def fail(self, text: str) -> None:
        self.say(text, "bad")

    def ring_for(self, *inboxes: tuple[Workspace, Sequence[Decision]]) -> None:
        due = [self._bell.is_due(ws, waiting) for ws, waiting in inboxes]  # `any` alone could skip an inbox.
        if any(due):
            self.bell()

    def use_scheme(self, scheme: theming.ColorScheme) -> None:
        self.scheme, theme = scheme, scheme.for_textual()
        self.register_theme(theme)
        self.theme = theme.name
        for screen in self.screen_stack:
            screen.query("Pane").refresh()

    async def perform(self, action: BoundAction) -> None:
        if not self.acting.pending:
            self.say("")
        if reason := action.why_not():
            self.say(reason, "warn")
        else:
            await self.finish(action.do())

    async def finish(self, result: object) -> None:
        """Awaits `result` if it is awaitable, then repaints, so that actions and callbacks need not repaint."""
        if inspect.isawaitable(result):
            await result
        self.redraw()

    def read(
        self,
        topic: str,
        work: Callable[[Workspace], T],
        done: Callable[[T], object],
        *,
        failed: Failed | None = None,
        ws: Workspace | None = None,
    ) -> None:
        """Runs `work` on a worker thread, and passes its result to `done`. Drops unstarted reads of the same topic."""
        queues = self.reading

        def unless_switched(receiver: Callable[[Any], object]) -> Callable[[Any], object]:
            return lambda value: self.finish(receiver(value)) if queues is self.reading else None

        job = Job(ws or self.ws, work, unless_switched(done), unless_switched(failed or self.fail))
        queues.setdefault(topic, JobQueue(self.call_later)).add(job, replace=True)

    def act(
        self,
        doing: str,
        work: Callable[[Workspace], str],
        *,
        done: Callable[[], object] = lambda: None,
        failed: Failed | None = None,
        ws: Workspace | None = None,
    ) -> None:
        """Queues `work` behind the operator's earlier actions. Shows the message `doing` now, then `work`'s result."""

        async def report(said: str) -> None:
            self.say(said)
            if self.feed:
                self.feed.refresh()
            await self.finish(done())

        self.say(doing, "muted")
        self.acting.add(Job(ws or self.ws, work, report, lambda why: self.finish((failed or self.fail)(why))))
