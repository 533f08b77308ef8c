"""The dialogs that need no text field: a text to read, and a question."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import getters
from textual.app import ComposeResult
from textual.binding import BindingsMap
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button

from cockpit.ui.actions import ACTIONS
from cockpit.ui.base_app import BaseApp
from cockpit.ui.drawing.lines import Paragraph, hints, prose
from cockpit.ui.drawing.visual import content
from cockpit.ui.keymap import in_order
from cockpit.ui.panes.reader import Reader

CANCEL = ("escape", "ctrl+c")


async def close(app: BaseApp, dialog: ModalScreen[None], then: Callable[[], object] = lambda: None) -> None:
    if app.screen is dialog:
        await app.pop_screen()
        await app.finish(then())


class Choice(NamedTuple):
    keys: tuple[str, ...]
    word: str = ""  # A choice without one has no button.
    then: Callable[[], object] = lambda: None  # is called once the dialog has closed


class Dialog(ModalScreen[None]):
    cockpit = getters.app(BaseApp)

    def __init__(self, title: str, paragraphs: list[Paragraph], choices: Sequence[Choice]) -> None:
        super().__init__()
        self.reader, self._choices = Reader(title), choices
        self.reader.show(paragraphs)
        keys = [in_order(key, f"choose({n})") for n, choice in enumerate(choices) for key in choice.keys]
        for name in (action.name for action in ACTIONS if action.scope == "moving"):
            keys += self.cockpit.keymap.binding(name, f"move('{name}')")
        self._bindings = BindingsMap(keys)

    def compose(self) -> ComposeResult:
        with Vertical():
            yield self.reader
            with Horizontal():
                for number, choice in enumerate(self._choices):
                    if choice.word:
                        label = content([hints((choice.keys[0].replace("escape", "esc"), choice.word))])
                        yield Button(label, name=str(number), compact=True)

    def on_mount(self) -> None:
        self.set_focus(self.reader)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.app.call_later(self.action_choose, int(event.button.name or ""))

    async def action_choose(self, number: int) -> None:
        await close(self.cockpit, self, self._choices[number].then)

    async def action_move(self, name: str) -> None:
        await self.app.run_action(name, self.reader)


async def ask(app: BaseApp, title: str, about: str, choices: Sequence[Choice]) -> None:
    await app.push_screen(Dialog(title, prose(about), [*choices, Choice((*CANCEL, "n"), "cancel")]))


async def confirm(app: BaseApp, title: str, about: str, word: str, then: Callable[[], object]) -> None:
    await ask(app, title, about, [Choice(("y",), word, then)])
