"""Uses the screen as a person would: presses keys, and reads what is painted."""

import asyncio
import contextlib
import time

from textual import events
from textual.keys import _character_to_key

from cockpit import ui
from cockpit.ui.app import Cockpit
from cockpit.workspace.workspace import Workspace

SMALL, LARGE = (80, 24), (140, 40)


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def message(self):
        return self.app.message

    @property
    def busy(self):
        return any(queue.pending for queue in (self.app.acting, *self.app.reading.values()))

    async def send(self, *keys):
        """All at once, as if typed ahead. Returns when the app has taken them, whatever its workers do."""
        for key in keys:
            character = " " if key == "space" else key if len(key) == 1 else None
            self.app.post_message(events.Key(_character_to_key(key) if len(key) == 1 else key, character))
        taken = asyncio.Event()
        self.app.call_later(taken.set)
        await self.until(lambda: taken.is_set() or self.app._exit, "the keys to be taken")

    async def press(self, *keys):
        await self.settle()
        for key in keys:
            await self.send(key)
            await self.settle()

    async def type(self, text):
        await self.send(*("space" if letter == " " else letter for letter in text))

    async def answer(self, text):
        await self.type(text)
        await self.press("enter")

    async def settle(self):
        """Until the workers have answered, and the answers are painted."""
        while not self.app._exit:
            await self.until(lambda: not self.busy, "the workers")
            await self.send()
            await self.pilot.pause(0)
            painted = asyncio.Event()
            self.app.screen.call_after_refresh(painted.set)
            await self.until(lambda painted=painted: painted.is_set() or self.app._exit, "a paint")
            if not self.busy:
                return

    async def until(self, condition, what="the condition", timeout=60):
        deadline, pause = time.monotonic() + timeout, 0.0005
        while not condition():
            assert self.app._exception is None, self.app._exception
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text}"
            await asyncio.sleep(pause := min(2 * pause, 0.05))  # most waits are short, and a check is dear

    async def sees(self, *texts, without=()):
        def shown():
            text = self.text
            return all(one in text for one in texts) and not any(one in text for one in without)

        await self.until(shown, f"{texts} without {without}")


@contextlib.asynccontextmanager
async def opened(source, size=LARGE):
    """`source` has a `root` and a `clock`."""
    ws = Workspace(source.root, source.clock)
    configured = ui.read_config(ws)
    app = Cockpit(ws, "overview" if configured else "setup")
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(app, pilot)
        await driver.until(lambda: not configured or (app.news and app.summary.week), "all the news")
        await driver.settle()
        yield driver
    ws.close()
