"""A dialog with a text field."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import TextArea

from cockpit.model.text import safe
from cockpit.ui.dialogs.dialog import CANCEL, WIDTH, Dialog
from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line
from cockpit.ui.panes.pane import FRAME, Pane


def _label(rows: list[Line]) -> Pane:
    label = Pane(draw=lambda width, height: rows)
    label.framed, label.styles.height = False, len(rows)
    return label


class Prompt(Dialog):
    def __init__(
        self,
        title: str,
        about: str,
        text: str,
        then: Callable[[str], object],
        *,
        allow_blank: bool = False,
        one_line: bool = False,
        cancelled: Callable[[str], None] = lambda text: None,
    ) -> None:
        super().__init__()
        self._heading = [[(title, "accent bold")], *(lines.paragraphs(about, "muted") if about else [])]
        self._then, self._cancelled = then, cancelled
        self._allow_blank, self._one_line = allow_blank, one_line
        self.field = TextArea(safe(text), highlight_cursor_line=False)
        self.field.cursor_blink = False

    def compose(self) -> ComposeResult:
        width = min(WIDTH, self.app.size.width) - FRAME.width
        more = [] if self._one_line else [("ctrl+j", "new line")]
        with Vertical():
            yield _label(lines.wrapped(self._heading, width)[:8])
            yield self.field
            yield _label([lines.hints(("enter", "done"), *more, ("esc", "cancel"))])

    def on_mount(self) -> None:
        self.set_focus(self.field)
        if self._allow_blank:  # Only searches and filters allow a blank, and their text is usually retyped.
            self.field.select_all()
        else:
            self.field.move_cursor(self.field.document.end)

    async def press(self, key: str) -> None:
        """Applies the key to the field directly. If keys were queued for the field, Enter could overtake them."""
        field, text = self.field, self.field.text
        if key in CANCEL or key == "ctrl+q":
            await self.close(lambda: self._cancelled(text))
        elif key == "enter":
            if text.strip() or self._allow_blank:
                await self.close(lambda: self._then(text.strip()))
        elif typed := key if len(key) == 1 else {"space": " ", "ctrl+j": "\n", "shift+enter": "\n"}.get(key):
            self.paste(typed)
        elif (bound := self.active_bindings.get(key)) and bound.node is field:
            await self.app.run_action(bound.binding.action, bound.node)

    def paste(self, text: str) -> None:
        text = safe(text.replace("\r\n", "\n").replace("\r", "\n"))
        self.field.replace(text, *self.field.selection, maintain_selection_offset=False)
