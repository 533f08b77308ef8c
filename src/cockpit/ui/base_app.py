"""The base class of the app: the methods that panes, dialogs and pages may call. `app.py` subclasses it."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from textual.app import App
from textual.notifications import SeverityLevel
from textual.theme import Theme

from cockpit.model.clock import DAY
from cockpit.model.errors import BadInput
from cockpit.model.records import Decision
from cockpit.model.text import safe
from cockpit.operator.views.overview import Summary
from cockpit.ui import keyboard, keymap, theming
from cockpit.ui.actions import BoundAction
from cockpit.ui.bell import Bell
from cockpit.ui.feed import Feed, News
from cockpit.ui.watcher import Watcher
from cockpit.ui.workers import Failed, Job, JobQueue
from cockpit.workspace.workspace import Workspace

T = TypeVar("T")
READING_SPEED = 15  # characters that a person reads in a second; it sets how long a message stays on screen
_TOASTS: dict[str, tuple[str, SeverityLevel]] = {
    "good": ("✓", "information"),
    "muted": ("…", "information"),
    "warn": ("!", "warning"),
    "bad": ("✗", "error"),
}


class BaseApp(App[None], inherit_bindings=False):
    def __init__(self, ws: Workspace, first_page: str) -> None:
        super().__init__(driver_class=keyboard.Driver)
        self.ws = ws  # The screen's thread uses only the paths and config of `ws`. Workers open the ledger.
        self.page_name = first_page
        self.switched_project = False
        self.news: News | None = None
        self.feed: Feed | None = None
        self.watcher = Watcher()
        self.drafts: dict[str, str] = {}  # what the operator typed and cockpit has not accepted yet
        self.acting = JobQueue(self, "acting")
        self.reading: dict[str, JobQueue] = {}  # one queue for each `topic` that is passed to `read`
        self.message = ""  # what `say` last showed
        self.animation_level = "none"
        self._bell = Bell()
        self.setting_problems: list[str] = []
        self.keymap = self._setting(lambda: keymap.load(theming.config_dir() / "keys.toml"), keymap.Keymap)
        # Assigning `self.theme` would have every stylesheet parsed a second time before the first frame.
        self.register_theme(theme := self._setting(theming.chosen, theming.default))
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

    def say(self, text: str, role: str = "good") -> None:
        """Replaces the message above the footer. An empty text clears it."""
        if self.message:
            self.call_later(self.clear_notifications)  # An earlier message may still be in the queue.
        self.message, (mark, severity) = text[:2000], _TOASTS[role]
        if text:
            # A failure stays until the next action, and a word on progress until it is replaced.
            seconds = DAY if role in ("bad", "muted") else 4 + len(text) / READING_SPEED
            self.notify(f"{mark} {safe(self.message)}", severity=severity, timeout=seconds, markup=False)

    def fail(self, text: str) -> None:
        self.say(text, "bad")

    def ring_for(self, *inboxes: tuple[Workspace, Sequence[Decision]]) -> None:
        due = [self._bell.is_due(ws, waiting) for ws, waiting in inboxes]  # `any` alone could skip an inbox.
        if any(due):
            self.bell()

    def use_theme(self, theme: Theme) -> None:
        self.register_theme(theme)
        self.theme = theme.name

    def available(self, name: str) -> BoundAction | None:
        return next((bound for bound in self.actions_here() if bound.action.name == name), None)

    async def perform(self, name: str) -> None:
        if (action := self.available(name)) is None:
            return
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
        queues.setdefault(topic, JobQueue(self, topic)).add(job, replaceable=True)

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
