"""A dialog with a text field that grows, completes paths, and can hand its text to the operator's editor."""

import glob
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from textual import getters
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import TextArea

from cockpit.config.reading import read_file
from cockpit.model.errors import Refused
from cockpit.model.text import safe, some
from cockpit.ui import terminal
from cockpit.ui.base_app import BaseApp
from cockpit.ui.dialogs.dialog import CANCEL, close
from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Line
from cockpit.ui.keymap import in_order
from cockpit.ui.panes.pane import Panel


class Prompt(ModalScreen[None]):
    BINDINGS = [
        in_order("enter", "done"),
        in_order("tab", "complete"),
        in_order("ctrl+g", "editor"),
        *(in_order(key, "new_line") for key in ("ctrl+j", "shift+enter")),
        *(in_order(key, "cancel") for key in (*CANCEL, "ctrl+q")),
    ]
    cockpit = getters.app(BaseApp)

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
        self._remark, self._hints = "", Panel(draw=self._draw_hints)
        self.field = TextArea(safe(text), highlight_cursor_line=False)
        self.field.cursor_blink = False

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Panel(draw=lambda width: lines.wrapped(self._heading, width)[:8])
            yield self.field
            yield self._hints

    def on_mount(self) -> None:
        self.set_focus(self.field)
        if self._allow_blank and self._one_line:  # The text of a search or a filter is usually retyped.
            self.field.select_all()
        else:
            self.field.move_cursor(self.field.document.end)

    def _draw_hints(self, width: int) -> list[Line]:
        more = [] if self._one_line else [("ctrl+j", "new line"), ("ctrl+g", "editor")]
        keys = lines.hints(("enter", "done"), *more, ("tab", "paths"), ("esc", "cancel"))
        return [*(lines.wrap([(self._remark, "warn")], width)[:3] if self._remark else []), keys]

    def _say(self, remark: str) -> None:
        self._remark = remark
        self._hints.redraw()

    async def action_done(self) -> None:
        if (text := self.field.text.strip()) or self._allow_blank:
            await close(self.cockpit, self, lambda: self._then(text))

    async def action_cancel(self) -> None:
        text = self.field.text
        await close(self.cockpit, self, lambda: self._cancelled(text))

    def action_new_line(self) -> None:
        if not self._one_line:
            self.field.replace("\n", *self.field.selection, maintain_selection_offset=False)

    def action_complete(self) -> None:
        row, column = self.field.cursor_location
        before = self.field.document[row][:column]
        # A field of one line holds one path, which may have spaces in it.
        begun = (
            before if self._one_line else re.split(r"(?<!\\)\s", before)[-1].lstrip("@`(").replace("\\ ", " ")
        )
        root, full = self.cockpit.ws.root, os.path.expanduser(begun)
        found = sorted(glob.glob(f"{glob.escape(full)}*", root_dir=root))
        rest = os.path.commonprefix(found)[len(full) :]  # noqa: RUF071 - A name is completed letter by letter.
        if len(found) == 1 and (root / found[0]).is_dir():
            rest += "/"
        self.field.insert(safe(rest if self._one_line else rest.replace(" ", "\\ ")))
        names = [os.path.basename(path) for path in found]
        self._say(some(names, 12) if len(found) > 1 else "" if found else f"no path begins with “{begun}”")

    def action_editor(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            (draft := Path(folder, "text.md")).write_text(self.field.text, "utf-8")
            try:
                terminal.edit(self.app, draft)
                self.field.text = safe(read_file(draft).replace("\r\n", "\n").rstrip())
            except Refused as error:
                self._say(str(error))
        self.field.move_cursor(self.field.document.end)
