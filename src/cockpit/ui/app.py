"""The app: it shows one page between the header and the footer, and turns keys into actions."""

import gc
from importlib import import_module

from textual import events
from textual.app import ComposeResult

from cockpit.ui.actions import BoundAction, bind
from cockpit.ui.base_app import BaseApp
from cockpit.ui.dialogs.dialog import Dialog
from cockpit.ui.feed import Feed, News
from cockpit.ui.global_actions import GlobalActions
from cockpit.ui.header_footer import Footer, Header
from cockpit.ui.keyboard import key_name
from cockpit.ui.pages.page import Page
from cockpit.workspace.workspace import Workspace

PATIENCE = 0.5  # the most seconds that the first frame waits for the workspace to be read


def _make_page(name: str) -> Page:
    module = "reports" if name in ("autonomy", "digest") else name
    page: Page = getattr(import_module(f"cockpit.ui.pages.{module}"), name.title())()
    return page


class Cockpit(BaseApp):
    CSS_PATH = "cockpit.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None

    def __init__(self, ws: Workspace, first_page: str = "overview") -> None:
        super().__init__(ws, first_page)
        self.pages = {first_page: _make_page(first_page)}
        self.header, self.footer = Header(), Footer(lambda: self.page.first_hints)
        self._global_actions = GlobalActions(self, lambda: self.page.other_project())

    @property
    def page(self) -> Page:
        return self.pages[self.page_name]

    @property
    def dialog(self) -> Dialog | None:
        return next((screen for screen in self.screen_stack if isinstance(screen, Dialog)), None)

    def compose(self) -> ComposeResult:
        yield from (self.header, self.page, self.footer)

    def on_mount(self) -> None:
        self._await_news()
        self._update()
        if self.setting_problems:
            self.fail("; ".join(self.setting_problems))

    def on_ready(self) -> None:
        """Starts the work that would have delayed the first frame. Textual calls this once that frame is painted."""
        self.watcher.start()
        if self.feed:
            self.feed.refresh()
        if not gc.isenabled():
            gc.freeze()  # The objects made so far live as long as the app, so the collector can skip them.
            gc.set_threshold(3000)  # Keep collections short, because a long one delays a key press.
            gc.enable()

    def on_unmount(self) -> None:
        self.watcher.close()
        if self.feed:
            self.feed.close()

    def _start_feed(self) -> None:
        if self.page_name != "setup":
            self.feed = Feed(self.ws, self.watcher, self.call_later, self._receive, self.fail)

    on_load = _start_feed

    def _await_news(self) -> None:
        if self.feed and self.feed.first_read.wait(PATIENCE):
            self.news = self.feed.news

    def _receive(self, news: News) -> None:
        self.ws, self.news = news.ws, news
        self._update()

    def _update(self) -> None:
        if self.news:
            self.ring_for((self.ws, self.summary.inbox))
        if self.page.is_attached and (self.news or not self.page.needs_news):
            self.page.update()
        self.redraw()

    def redraw(self) -> None:
        if self.page.is_attached:
            self.page.redraw()
            self.header.redraw()
            self.footer.redraw()

    def say(self, text: str, role: str = "good") -> None:
        if text or self.footer.message:
            self.footer.say(text, role)

    async def switch(self, ws: Workspace, page: str = "overview") -> None:
        if self.feed:
            self.feed.close()
        with self.batch_update():
            await self.screen_stack[0].remove_children(list(self.pages.values()))
            self.switched_project |= ws.root != self.ws.root
            self.ws, self.news, self.feed, self.reading = ws, None, None, {}
            self.page_name, self.pages = page, {page: _make_page(page)}
            self._start_feed()
            self._await_news()
            await self.screen_stack[0].mount(self.page, after=self.header)
            self._update()
        if self.feed:
            self.feed.refresh()

    async def show(self, name: str, subject: str | None = None) -> None:
        with self.batch_update():
            if name != self.page_name:
                self.page.leave()
                self.page.display = False
                if name not in self.pages:
                    self.pages[name] = _make_page(name)
                    await self.screen_stack[0].mount(self.pages[name], after=self.header)
                self.page_name = name
                self.page.display = True
            if subject is not None:
                self.page.reveal(subject)
            self._update()

    def actions_here(self) -> list[BoundAction]:
        if self.page.needs_news and not self.news:
            return bind([self._global_actions])
        return bind([self.page.active, self.page, self._global_actions])

    async def on_event(self, event: events.Event) -> None:
        """Handles keys strictly in order, so that a key typed ahead reaches the dialog or page that is opening."""
        if isinstance(event, events.Paste) and self.dialog:
            self.dialog.paste(event.text)
        elif not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
        elif self.dialog:
            await self.dialog.press(key_name(event))
        else:
            key = key_name(event)
            if matching := [one for one in self.actions_here() if key in self.keymap.keys[one.action.name]]:
                await self.perform(matching[0])
