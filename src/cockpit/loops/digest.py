"""The daily digest: one page, on days when there is something to say. No model is called."""

from contextlib import suppress

from cockpit.hub import digest, page
from cockpit.loops.frame import Frame
from cockpit.model.clock import DAY, day_of
from cockpit.model.errors import Refused
from cockpit.model.outcome import Outcome
from cockpit.model.text import count
from cockpit.tasks import decisions
from cockpit.workspace import membership
from cockpit.workspace.workspace import Workspace


def has_work(ws: Workspace, name: str) -> bool:
    return False


def run(frame: Frame) -> Outcome:
    ws = frame.ws
    if not frame.requested and not ws.config.github.digest_issue and _on_the_hubs_page(ws):
        return Outcome("explicitly-neutral", "the hub's digest covers this project")
    found = digest.gather(ws)
    if not found.has_news:
        return Outcome("explicitly-neutral", "there is nothing to say")
    said = decisions.digest(ws, day_of(found.at), found.asks, found.projects)
    if said == ws.ledger.fact("digest-said", str):
        return Outcome("explicitly-neutral", "nothing has changed since today's page")
    frame.record.stage = "digest"
    with ws.ledger.transaction():
        ws.ledger.remember("digest-said", said)
        ws.ledger.remember("digest-at", found.at)
        ws.ledger.remember("digest", page.markdown(found))  # for GitHub
        ws.ledger.remember("digest-text", page.text(found))  # for `notify`
    asks = count(len(found.asks), "decision")
    return Outcome("explicitly-neutral", f"a page with {asks}; see `cockpit digest`")


def _on_the_hubs_page(ws: Workspace) -> bool:
    """One page a day, unless the hub's loops have stopped."""
    with suppress(Refused), membership.hub_of(ws) as hub:
        if membership.name_in(hub, ws):
            return ws.clock() - (hub.ledger.loop("digest").last or 0) < 2 * DAY
    return False
