"""The base class of the set-up page and the doctor's page, on which one key press signs an agent in."""

from contextlib import closing
from functools import partial

from cockpit.model.errors import Refused
from cockpit.operator.actions import signing_in
from cockpit.ui import terminal
from cockpit.ui.dialogs.menu import Item, Menu
from cockpit.ui.drawing.lines import Line
from cockpit.ui.pages.page import Page


class LoginPage(Page):
    _lacking: list[str] = []  # the agents that cannot run until they are signed in

    @property
    def scopes(self) -> tuple[str, ...]:
        return ("login", "panes")

    def look_for_logins(self) -> None:
        self.cockpit.read("logins", signing_in.lacking, partial(setattr, self, "_lacking"))

    def login_offer(self) -> list[Line]:
        offer = f"The agent has no login for cockpit's runs. Press {self.cockpit.key('login')} to sign it in."
        return [[("▸ ", "warn bold"), (offer, "bold")]] if self._lacking else []

    def signed_in(self) -> None:
        self.look_for_logins()

    async def action_login(self) -> None:
        with closing(self.cockpit.ws.for_another_thread()) as ws:
            try:
                names = self._lacking or list(signing_in.agents(ws))
            except Refused as error:
                self.cockpit.fail(str(error))
                return
        if len(names) == 1:
            self._sign_in(names[0])
        else:
            items = [Item(name, partial(self._sign_in, name)) for name in names]
            await self.cockpit.push_screen(Menu("Sign in which agent?", items))

    def _sign_in(self, name: str) -> None:
        with closing(self.cockpit.ws.for_another_thread()) as ws:
            try:
                self.cockpit.say(
                    terminal.handed_over(self.cockpit, lambda: signing_in.sign_in(ws, name, print))
                )
            except Refused as error:
                self.cockpit.fail(str(error))
        self.signed_in()
