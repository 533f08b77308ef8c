"""The help, the palette and the choice of a theme."""

from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from cockpit.model.errors import BadInput
from cockpit.ui import lines, theming
from cockpit.ui.actions import SCOPES
from cockpit.ui.dialogs import Item, Menu, Sheet
from cockpit.ui.panes.reader import Paragraph

if TYPE_CHECKING:
    from cockpit.ui.app import Cockpit

KEYS = 16  # columns


async def help(app: "Cockpit") -> None:
    paragraphs = []
    for scope, offers in groupby(app.offers(), lambda offer: offer.action.scope):
        paragraphs.append(Paragraph([(SCOPES[scope], "bold")], heading=True))
        for offer in offers:
            reason, keys = offer.why_not(), lines.cell(app.keymap.labels(offer.action.name), KEYS, "accent")
            words = [(offer.action.help, "muted" if reason else ""), (f" ({reason})" * bool(reason), "warn")]
            paragraphs.append(Paragraph([*keys, *words], KEYS + 1))
    await Sheet("Keys", paragraphs, [*app.keymap.keys["help"], "q"]).open(app)


async def palette(app: "Cockpit") -> None:
    items = [
        Item(
            offer.action.help,
            partial(app.perform, offer),
            app.keymap.labels(offer.action.name),
            offer.why_not(),
            offer.action.name.removeprefix("show_").replace("_", " "),
        )
        for offer in app.offers()
        if offer.action.scope != "moving" and offer.action.name != "palette"
    ]
    await Menu("Actions", sorted(items, key=lambda item: bool(item.why_not))).open(app)


async def themes(app: "Cockpit") -> None:
    before, items = app.palette, []
    palettes: dict[str, theming.Palette] = {}

    def choose(name: str) -> None:
        app.wear(palettes[name])
        try:
            theming.remember(name)
        except OSError as error:
            app.fail(f"the theme cannot be remembered: {error}")

    def refuse(why: str) -> None:
        app.wear(before)
        app.fail(why)

    for name in theming.available():
        try:
            palettes[name] = theming.Palette(name)
            items.append(Item(name, partial(choose, name)))
        except BadInput as error:
            items.append(Item(name, partial(refuse, str(error)), why_not="its file has a fault"))
    menu = Menu(
        "Theme", items, preview=lambda name: app.wear(palettes.get(name or "", before)), at=before.name
    )
    await menu.open(app)
