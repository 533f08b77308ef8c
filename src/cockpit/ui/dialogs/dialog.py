"""The kinds of dialog that need no text field: a text to read, a question and a menu."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual import getters
from textual.app import ComposeResult
from textual.screen import ModalScreen

from cockpit.ui.base_app import BaseApp
from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line, Paragraph, hints, prose
from cockpit.ui.panes.pane import FRAME, Pane
from cockpit.ui.panes.reader import Reader
from cockpit.ui.panes.rows import Rows

WIDTH = 76  # must match a dialog's width in cockpit.tcss
CANCEL = ("escape", "ctrl+c")


class Dialog(ModalScreen[None]):
    cockpit = getters.app(BaseApp)

    async def close(self, then: Callable[[], object] = lambda: None) -> None:
        if self.cockpit.screen is self:
            await self.cockpit.pop_screen()
            await self.cockpit.finish(then())

    async def press(self, key: str) -> None:
        raise NotImplementedError

    def paste(self, text: str) -> None:
        """Ignores the text, so that a paste is never treated as key presses."""

    def move_by_key(self, pane: Pane, key: str) -> None:
        for name in ("down", "up", "page_down", "page_up", "top", "bottom"):
            if key in self.cockpit.keymap.keys[name]:
                getattr(pane, f"do_{name}")()
        pane.redraw()


class Choice(NamedTuple):
    keys: tuple[str, ...]
    word: str = ""
    then: Callable[[], object] = lambda: None  # is called once the dialog has closed


class TextDialog(Dialog):
    def __init__(self, title: str, paragraphs: list[Paragraph], choices: Sequence[Choice]) -> None:
        super().__init__()
        self.reader, self._choices = Reader(title), [*choices, Choice(CANCEL)]
        self.reader.active, self.reader.note = True, hints(("esc", "close"))
        self.reader.show(paragraphs)

    def compose(self) -> ComposeResult:
        width = min(WIDTH, self.app.size.width) - FRAME.width
        rows = sum(len(lines.wrap(one.line, width, one.indent)) for one in self.reader.paragraphs)
        self.reader.styles.height = rows + FRAME.height
        yield self.reader

    async def press(self, key: str) -> None:
        if choice := next((choice for choice in self._choices if key in choice.keys), None):
            await self.close(choice.then)
        else:
            self.move_by_key(self.reader, key)


async def ask(app: BaseApp, title: str, about: str, choices: Sequence[Choice]) -> None:
    keys = hints(*((choice.keys[0], choice.word) for choice in choices), ("esc", "cancel"))
    dialog = TextDialog(title, [*prose(about), lines.BLANK, Paragraph(keys)], [*choices, Choice(("n",))])
    dialog.reader.note = keys if about.count("\n") > 8 else []  # The border repeats hints that scroll off.
    await app.push_screen(dialog)


async def confirm(app: BaseApp, title: str, about: str, word: str, then: Callable[[], object]) -> None:
    await ask(app, title, about, [Choice(("y",), word, then)])


class Item(NamedTuple):
    label: str
    then: Callable[[], object]
    keys: str = ""
    why_not: str = ""
    also: str = ""  # words besides the label that typing in the menu can match


class Menu(Dialog):
    def __init__(
        self, title: str, items: Sequence[Item], *, preview: Callable[[str], None] = lambda label: None
    ) -> None:
        """`preview` is called with the label under the cursor after each key, and with "" if the menu is cancelled."""
        super().__init__()
        self._items, self._preview, self._typed = items, preview, ""
        self.rows = Rows[Item](
            title,
            self._row,
            key=lambda item: item.label,
            empty=lambda: f"Nothing matches “{self._typed}”.",
            heading=lambda width: [(f"› {self._typed}▏" if self._typed else "› type to narrow", "")],
        )
        self.rows.active, self.rows.note = True, hints(("enter", "choose"), ("esc", "close"))
        self.rows.styles.height = min(len(items), 16) + 1 + FRAME.height
        self.rows.show(items)

    def _row(self, item: Item, width: int) -> Line:
        label = [(item.label, "muted"), (f": {item.why_not}", "warn")] if item.why_not else [(item.label, "")]
        return lines.spread(label, [(item.keys, "accent")], width)

    def compose(self) -> ComposeResult:
        yield self.rows

    def on_click(self) -> None:
        self.rows.redraw()

    async def press(self, key: str) -> None:
        if key in CANCEL:
            await self.close(lambda: self._preview(""))
        elif key == "enter" and self.rows.current:
            await self.close(self.rows.current.then)
        else:
            if key == "backspace":
                self._narrow(self._typed[:-1])
            elif len(key) == 1 or key == "space":
                self._narrow(self._typed + key.replace("space", " "))
            else:
                self.move_by_key(self.rows, key)
            if self.rows.current:
                self._preview(self.rows.current.label)

    def _narrow(self, typed: str) -> None:
        self._typed, words = typed, typed.lower().split()
        found = [one for one in self._items if all(w in f"{one.label} {one.also}".lower() for w in words)]
        self.rows.show(sorted(found, key=lambda one: one.also != typed.lower()))
        self.rows.index = 0
        self.rows.redraw()
