"""The screen beneath all dialogs. It holds a binding for each row of the table of actions."""

from textual import getters
from textual.binding import BindingsMap
from textual.screen import Screen

from cockpit.ui.actions import ACTIONS
from cockpit.ui.base_app import BaseApp
from cockpit.ui.drawing.lines import WIDE
from cockpit.ui.keymap import Keymap


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    ALLOW_IN_MAXIMIZED_VIEW = "Header, Hints"
    ESCAPE_TO_MINIMIZE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]
    cockpit = getters.app(BaseApp)

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(id="_default")
        # Textual's own keymap would also unbind every other action that shares a key with a remapped one.
        keys = (keymap.binding(action.name, f"perform('{action.name}')") for action in ACTIONS)
        self._bindings = BindingsMap([binding for bindings in keys for binding in bindings])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "perform" or self.cockpit.available(str(parameters[0])) is not None

    async def action_perform(self, name: str) -> None:
        await self.cockpit.perform(name)

    @property
    def scopes(self) -> tuple[str, ...]:
        return ("selection",) if self.selections else ()

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.get_selected_text() or "")
        self.clear_selection()
        self.cockpit.say("copied")

    def on_text_selected(self) -> None:
        self.cockpit.redraw()
