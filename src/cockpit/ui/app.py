"""The app: one workspace, its pages, and the way from a key to an action."""

import gc
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from textual import events
from textual.app import App, ComposeResult

from cockpit.model.errors import BadInput
from cockpit.model.records import Decision
from cockpit.operator.views.overview import Glance
from cockpit.ui import dispatch, keyboard, keymap, pages, theming
from cockpit.ui.anywhere import Anywhere
from cockpit.ui.bell import Bell
from cockpit.ui.chrome import Footer, Header
from cockpit.ui.feed import Feed, News
from cockpit.ui.pages.page import Page
from cockpit.ui.panes.pane import Pane
from cockpit.ui.workers import Job, Lane
from cockpit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cockpit.ui.dialogs import Dialog

T = TypeVar("T")
PATIENCE = 0.5  # seconds for which the first frame waits for its data


class Cockpit(App[None]):
    CSS_PATH = "cockpit.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None

    def __init__(self, ws: Workspace, first_page: str = "overview") -> None:
        super().__init__(driver_class=keyboard.Driver)
        self.ws = ws  # for its paths and config; its ledger belongs to the workers
        self.news: News | None = None
        self.page_name, self.pages = first_page, {first_page: pages.make(first_page)}
        self.header, self.footer = Header(), Footer()
        self.dialog: Dialog | None = None
        self.drafts: dict[str, str] = {}  # what the operator typed and cockpit has not taken yet
        self.acting = Lane(self.call_later)
        self.anywhere = Anywhere(self)
        self.travelled = False  # it has gone from one project into another
        self._bell = Bell()
        self._reading: dict[str, Lane] = {}
        self._feed: Feed | None = None
        self._problems: list[str] = []
        self.keymap = self._setting(lambda: keymap.load(theming.config_dir() / "keys.toml"), keymap.Keymap)
        self.palette = self._setting(lambda: theming.Palette(theming.chosen()), theming.Palette.fallback)
        # Not through `wear`, which would have every stylesheet parsed a second time before the first frame.
        self.register_theme(theme := self.palette.for_textual())
        self.set_reactive(App.theme, theme.name)
        self.stylesheet.set_variables(self.get_css_variables())

    def _setting(self, own: Callable[[], T], usual: Callable[[], T]) -> T:
        try:
            return own()
        except BadInput as error:
            self._problems.append(str(error))
            return usual()

    @property
    def page(self) -> Page:
        return self.pages[self.page_name]

    @property
    def glance(self) -> Glance:
        assert self.news
        return self.news.glance

    @property
    def busy(self) -> bool:
        return any(lane.pending for lane in (self.acting, *self._reading.values()))

    def compose(self) -> ComposeResult:
        yield from (self.header, self.page, self.footer)

    def on_load(self) -> None:
        self._connect()

    def on_mount(self) -> None:
        self._await_news()
        self._update()
        if self._problems:
            self.fail("; ".join(self._problems))

    def on_ready(self) -> None:
        if self._feed:
            self._feed.poke()  # for what the first news left out
        if not gc.isenabled():
            gc.freeze()  # what exists by now lives as long as the app, so no collection need look at it
            gc.set_threshold(3000)  # many short collections, since a long one holds up a key
            gc.enable()

    def on_unmount(self) -> None:
        if self._feed:
            self._feed.close()

    def _connect(self) -> None:
        if self.page_name != "setup":
            self._feed = Feed(self.ws, self.call_later, self._receive, self.fail)

    def _await_news(self) -> None:
        if self._feed and self._feed.first.wait(PATIENCE):
            self.news = self._feed.news

    def _receive(self, news: News) -> None:
        self.ws, self.news = news.ws, news
        self._update()

    def hear(self, *inboxes: tuple[Workspace, Sequence[Decision]]) -> None:
        if sum(self._bell.is_due(ws, waiting) for ws, waiting in inboxes):
            self.bell()

    def _update(self) -> None:
        if self.news:
            self.hear((self.ws, self.glance.inbox))
        if self.page.is_attached and (self.news or not self.page.needs_news):
            self.page.update()
        self.redraw()

    def redraw(self) -> None:
        if self.page.is_attached:
            self.page.redraw()
            self.header.redraw()
            self.footer.redraw()

    async def switch(self, ws: Workspace, page: str = "overview") -> None:
        """Go to another workspace, whose config has been read."""
        if self._feed:
            self._feed.close()
        with self.batch_update():
            await self.screen_stack[0].remove_children(list(self.pages.values()))
            self.travelled |= ws.root != self.ws.root
            self.ws, self.news, self._feed, self._reading = ws, None, None, {}
            self.page_name, self.pages = page, {page: pages.make(page)}
            self._connect()
            self._await_news()
            await self.screen_stack[0].mount(self.page, after=self.header)
            self._update()

    async def show(self, name: str, subject: str | None = None) -> None:
        with self.batch_update():
            if name != self.page_name:
                self.page.leave()
                self.page.display = False
                if name not in self.pages:
                    self.pages[name] = pages.make(name)
                    await self.screen_stack[0].mount(self.pages[name], after=self.header)
                self.page_name = name
                self.page.display = True
            if subject is not None:
                self.page.reveal(subject)
            self._update()

    def wear(self, palette: theming.Palette) -> None:
        self.palette, theme = palette, palette.for_textual()
        self.register_theme(theme)
        self.theme = theme.name
        for screen in self.screen_stack:
            screen.query(Pane).refresh()

    def key(self, action: str) -> str:
        return self.keymap.label(action)

    def offers(self) -> list[dispatch.Offer]:
        ready = self.news or not self.page.needs_news
        return dispatch.offers([self.page.active, self.page, self.anywhere] if ready else [self.anywhere])

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken here, one after another, so that one typed ahead goes where it was meant to."""
        if isinstance(event, events.Paste) and self.dialog:
            self.dialog.paste(event.text)
        elif not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
        elif self.dialog:
            await self.dialog.press(dispatch.key_name(event))
        else:
            key = dispatch.key_name(event)
            if offer := next(
                (one for one in self.offers() if key in self.keymap.keys[one.action.name]), None
            ):
                await self.perform(offer)

    async def perform(self, offer: dispatch.Offer) -> None:
        if self.footer.message and not self.acting.pending:
            self.say("")
        if reason := offer.why_not():
            self.say(reason, "warn")
        else:
            await self.finish(offer.do())

    async def finish(self, result: object) -> None:
        """Handlers may be plain or async, and none has to ask for a repaint."""
        if inspect.isawaitable(result):
            await result
        self.redraw()

    def say(self, text: str, role: str = "good") -> None:
        self.footer.say(text, role)

    def fail(self, text: str) -> None:
        self.say(text, "bad")

    def read(
        self,
        lane: str,
        work: Callable[[Workspace], T],
        done: Callable[[T], object],
        *,
        failed: Callable[[str], object] | None = None,
        ws: Workspace | None = None,
    ) -> None:
        """Ask something of the workspace. A newer question in the same lane replaces one that waits."""
        lanes = self._reading

        def guarded(receiver: Callable[[Any], object]) -> Callable[[Any], object]:
            return lambda value: self.finish(receiver(value)) if lanes is self._reading else None

        job = Job(ws or self.ws, work, guarded(done), guarded(failed or self.fail))
        lanes.setdefault(lane, Lane(self.call_later)).add(job, replace=True)

    def act(
        self,
        doing: str,
        work: Callable[[Workspace], str],
        *,
        done: Callable[[], object] = lambda: None,
        failed: Callable[[str], object] | None = None,
        ws: Workspace | None = None,
    ) -> None:
        """Do one of the operator's actions, in the order asked, and say what came of it."""

        async def report(said: str) -> None:
            self.say(said)
            if self._feed:
                self._feed.poke()
            await self.finish(done())

        self.say(doing, "muted")
        self.acting.add(Job(ws or self.ws, work, report, lambda why: self.finish((failed or self.fail)(why))))

    async def seek(self, title: str, then: Callable[[str], object], text: str, about: str = "") -> None:
        """Ask for words to search or filter by, in place of `text`."""
        from cockpit.ui.prompt import Prompt

        await Prompt(title, about, text, then, blank=True, one_line=True).open(self)

    async def write(
        self,
        title: str,
        about: str,
        work: Callable[[Workspace, str], str],
        *,
        done: Callable[[], object] = lambda: None,
        ws: Workspace | None = None,
        one_line: bool = False,
    ) -> None:
        """Ask for words and act on them. Until that has worked, the same question offers them again."""
        from cockpit.ui.prompt import Prompt

        draft = f"{(ws or self.ws).root} {title}"

        def keep(text: str) -> None:
            self.drafts[draft] = text

        def send(text: str) -> None:
            def failed(why: str) -> None:
                keep(text)
                self.fail(f"{why} (your text is kept)")

            self.act("working", lambda ws: work(ws, text), done=done, failed=failed, ws=ws)

        await Prompt(title, about, self.drafts.pop(draft, ""), send, one_line=one_line, left=keep).open(self)
