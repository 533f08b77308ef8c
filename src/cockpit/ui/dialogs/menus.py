"""The dialogs that list the keys, find an action by name and choose a theme."""

from functools import partial
from itertools import groupby

from cockpit.model.errors import BadInput
from cockpit.ui import theming
from cockpit.ui.actions import SCOPES
from cockpit.ui.base_app import BaseApp
from cockpit.ui.dialogs.dialog import Item, Menu, TextDialog
from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Paragraph

KEYS_WIDTH = 16


async def help(app: BaseApp) -> None:
    paragraphs = []
    for scope, actions in groupby(app.actions_here(), lambda bound: bound.action.scope):
        paragraphs.append(Paragraph([(SCOPES[scope], "bold")], heading=True))
        for bound in actions:
            line = lines.cell(app.keymap.labels(bound.action.name), KEYS_WIDTH, "accent")
            if reason := bound.why_not():
                line += [(bound.action.help, "muted"), (f" ({reason})", "warn")]
            else:
                line.append((bound.action.help, ""))
            paragraphs.append(Paragraph(line, KEYS_WIDTH + 1))
    await app.push_screen(TextDialog("Keys", paragraphs, [*app.keymap.keys["help"], "q"]))


async def palette(app: BaseApp) -> None:
    items = []
    for bound in app.actions_here():
        action = bound.action
        if action.scope != "moving" and action.name != "palette":
            keys, name = app.keymap.labels(action.name), action.name.removeprefix("show_").replace("_", " ")
            items.append(Item(action.help, partial(app.perform, bound), keys, bound.why_not(), name))
    await app.push_screen(Menu("Actions", sorted(items, key=lambda item: bool(item.why_not))))


async def themes(app: BaseApp) -> None:
    before, items = app.scheme, []
    schemes: dict[str, theming.ColorScheme] = {}

    def preview(name: str) -> None:
        app.use_scheme(schemes.get(name, before))

    def choose(name: str) -> None:
        preview(name)
        try:
            theming.remember(name)
        except OSError as error:
            app.fail(f"the theme cannot be remembered: {error}")

    def refuse(why: str) -> None:
        app.use_scheme(before)
        app.fail(why)

    for name in theming.available():
        try:
            schemes[name] = theming.ColorScheme(name)
            items.append(Item(name, partial(choose, name)))
        except BadInput as error:
            items.append(Item(name, partial(refuse, str(error)), why_not="its file has a fault"))
    await app.push_screen(Menu("Theme", items, preview=preview, at=before.name))
