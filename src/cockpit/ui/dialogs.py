"""Boxes over the page. Only a key of the operator's opens one; news never does."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from textual.app import ComposeResult
from textual.screen import ModalScreen

from cockpit.ui import lines
from cockpit.ui.lines import Line
from cockpit.ui.panes.pane import FRAME, Pane
from cockpit.ui.panes.reader import Paragraph, Reader, prose
from cockpit.ui.panes.rows import Rows

if TYPE_CHECKING:
    from cockpit.ui.app import Cockpit

WIDTH = 76  # as in the stylesheet
CANCEL = ("escape", "ctrl+c")


def hints(*pairs: tuple[str, str]) -> Line:
    return lines.flowed([[(key, "accent bold"), (f" {word}", "muted")] for key, word in pairs], 1000)[0]


class Dialog(ModalScreen[None]):
    cockpit: "Cockpit"

    async def open(self, app: "Cockpit") -> None:
        self.cockpit, app.dialog = app, self
        await app.push_screen(self)

    async def close(self, then: Callable[[], object] = lambda: None) -> None:
        if self.cockpit.dialog is self:
            self.cockpit.dialog = None
            await self.cockpit.pop_screen()
            await self.cockpit.finish(then())

    async def press(self, key: str) -> None:
        raise NotImplementedError

    def paste(self, text: str) -> None:
        """Pasted text is never taken for keys."""

    def steer(self, pane: Pane, key: str) -> None:
        for name in ("down", "up", "page_down", "page_up", "top", "bottom"):
            if key in self.cockpit.keymap.keys[name]:
                getattr(pane, f"do_{name}")()
        pane.redraw()


class Choice(NamedTuple):
    keys: tuple[str, ...]
    word: str
    then: Callable[[], object]


class Sheet(Dialog):
    """Text to read, which may be longer than the screen."""

    def __init__(self, title: str, paragraphs: list[Paragraph], closers: Sequence[str] = ()) -> None:
        super().__init__()
        self.reader, self._closers = Reader(title), (*CANCEL, *closers)
        self.reader.active, self.reader.note = True, hints(("esc", "close"))
        self.reader.show(paragraphs)

    def compose(self) -> ComposeResult:
        width = min(WIDTH, self.app.size.width) - FRAME.width
        rows = sum(len(lines.wrap(one.line, width, one.indent)) for one in self.reader.paragraphs)
        self.reader.styles.height = rows + FRAME.height
        yield self.reader

    async def press(self, key: str) -> None:
        if key in self._closers:
            await self.close()
        else:
            self.steer(self.reader, key)


class Question(Sheet):
    def __init__(self, title: str, about: str, choices: Sequence[Choice]) -> None:
        keys = hints(*((choice.keys[0], choice.word) for choice in choices), ("esc", "cancel"))
        super().__init__(title, [*prose(about), Paragraph([]), Paragraph(keys)])
        self._choices = choices
        self.reader.note = keys if about.count("\n") > 8 else []  # the last line may be out of view

    async def press(self, key: str) -> None:
        if choice := next((choice for choice in self._choices if key in choice.keys), None):
            await self.close(choice.then)
        else:
            await super().press("escape" if key == "n" else key)


async def confirm(app: "Cockpit", title: str, about: str, word: str, then: Callable[[], object]) -> None:
    await Question(title, about, [Choice(("y",), word, then)]).open(app)


class Item(NamedTuple):
    label: str
    then: Callable[[], object]
    keys: str = ""
    why_not: str = ""
    also: str = ""  # more words by which it can be found


class Menu(Dialog):
    """Typing narrows the list."""

    def __init__(
        self,
        title: str,
        items: Sequence[Item],
        *,
        preview: Callable[[str | None], None] = lambda label: None,
        at: str = "",
    ) -> None:
        """`preview` gets the label under the cursor, and None if the menu is left without a choice."""
        super().__init__()
        self._items, self._preview, self._typed = items, preview, ""
        self.rows = Rows[Item](
            title,
            lambda item: item.label,
            self._row,
            empty=lambda: f"Nothing matches “{self._typed}”.",
            heading=lambda width: [(f"› {self._typed}▏" if self._typed else "› type to narrow", "")],
        )
        self.rows.active, self.rows.note = True, hints(("enter", "choose"), ("esc", "close"))
        self.rows.styles.height = min(len(items), 16) + 1 + FRAME.height
        self.rows.show(items)
        self.rows.select(at)

    def _row(self, item: Item, width: int) -> Line:
        label = [(item.label, "muted"), (f": {item.why_not}", "warn")] if item.why_not else [(item.label, "")]
        return lines.spread(label, [(item.keys, "accent")], width)

    def compose(self) -> ComposeResult:
        yield self.rows

    def on_pane_clicked(self) -> None:
        self.rows.redraw()

    async def press(self, key: str) -> None:
        if key in CANCEL:
            await self.close(lambda: self._preview(None))
        elif key == "enter" and self.rows.current:
            await self.close(self.rows.current.then)
        else:
            if len(key) == 1 or key in ("space", "backspace"):
                self._narrow(
                    self._typed[:-1] if key == "backspace" else self._typed + key.replace("space", " ")
                )
            else:
                self.steer(self.rows, key)
            if self.rows.current:
                self._preview(self.rows.current.label)

    def _narrow(self, typed: str) -> None:
        self._typed, words = typed, typed.lower().split()
        found = [
            one for one in self._items if all(word in f"{one.label} {one.also}".lower() for word in words)
        ]
        self.rows.show(sorted(found, key=lambda one: one.also != typed.lower()))
        self.rows.index = 0
        self.rows.redraw()
