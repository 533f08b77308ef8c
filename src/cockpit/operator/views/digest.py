"""The daily digest, as the screen shows it."""

from contextlib import suppress

from cockpit.digest import contents, page
from cockpit.hub import membership
from cockpit.operator.views.section import Section
from cockpit.workspace.workspace import Workspace


def sections(ws: Workspace, how_to_answer: str) -> list[Section]:
    """Returns the hub's digest if the hub can be read and lists this project, or else the project's own digest."""
    found = None
    with suppress(*membership.BROKEN), membership.hub_of(ws) as hub:
        if hub is not ws and membership.name_in(hub, ws):
            found = contents.gather(hub)
    return [Section(*section) for section in page.sections(found or contents.gather(ws), how_to_answer)]
