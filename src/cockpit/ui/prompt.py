"""A dialog that asks for words."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import TextArea

from cockpit.model.text import safe
from cockpit.ui import lines
from cockpit.ui.dialogs import CANCEL, WIDTH, Dialog, hints
from cockpit.ui.lines import Line
from cockpit.ui.panes.pane import FRAME, Pane


class _Label(Pane):
    framed = False

    def __init__(self, rows: list[Line]) -> None:
        super().__init__(draw=lambda width, height: rows)
        self.styles.height = len(rows)


class Prompt(Dialog):
    def __init__(
        self,
        title: str,
        about: str,
        text: str,
        then: Callable[[str], object],
        *,
        blank: bool = False,
        one_line: bool = False,
        left: Callable[[str], None] = lambda text: None,
    ) -> None:
        """`blank` allows an empty answer. `left` gets the text if the operator backs out."""
        super().__init__()
        self._heading = [[(title, "accent bold")], *(lines.paragraphs(about, "muted") if about else [])]
        self._then, self._blank, self._left = then, blank, left
        self._one_line = one_line
        self.field = TextArea(safe(text), highlight_cursor_line=False)
        self.field.cursor_blink = False

    def compose(self) -> ComposeResult:
        width = min(WIDTH, self.app.size.width) - FRAME.width
        more = [] if self._one_line else [("ctrl+j", "new line")]
        with Vertical():
            yield _Label(lines.wrapped(self._heading, width)[:8])
            yield self.field
            yield _Label([hints(("enter", "done"), *more, ("esc", "cancel"))])

    def on_mount(self) -> None:
        self.set_focus(self.field)
        if self._blank:  # a search or a filter is more often replaced than added to
            self.field.select_all()
        else:
            self.field.move_cursor(self.field.document.end)

    async def press(self, key: str) -> None:
        """Keys are applied here and now, so that Enter cannot overtake them."""
        field, text = self.field, self.field.text
        if key in CANCEL or key == "ctrl+q":
            await self.close(lambda: self._left(text))
        elif key == "enter":
            if text.strip() or self._blank:
                await self.close(lambda: self._then(text.strip()))
        elif typed := key if len(key) == 1 else {"space": " ", "ctrl+j": "\n", "shift+enter": "\n"}.get(key):
            field.replace(safe(typed), *field.selection, maintain_selection_offset=False)
        elif (bound := self.active_bindings.get(key)) and bound.node is field:
            await self.app.run_action(bound.binding.action, bound.node)

    def paste(self, text: str) -> None:
        self.field.replace(
            safe(text.replace("\r\n", "\n").replace("\r", "\n")),
            *self.field.selection,
            maintain_selection_offset=False,
        )
