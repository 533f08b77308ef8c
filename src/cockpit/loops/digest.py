"""The daily digest: one page, on days when there is something to say. No model is called."""

from contextlib import suppress

from cockpit.digest import contents, page
from cockpit.forge import conversation, digest_comment
from cockpit.hub import membership
from cockpit.ledger.facts import Fact
from cockpit.loops.support.running_fire import RunningFire
from cockpit.model.clock import DAY, day_of
from cockpit.model.errors import Refused
from cockpit.model.outcome import Outcome
from cockpit.model.text import count
from cockpit.tasks import decisions
from cockpit.workspace.workspace import Workspace

_LAST_PAGE = Fact("digest-said", str)  # a hash of what the last page said


def has_work(ws: Workspace, name: str) -> bool:
    return False


def run(fire: RunningFire) -> Outcome:
    ws = fire.ws
    if not fire.requested and not ws.config.github.digest_issue and _on_the_hubs_page(ws):
        return Outcome("explicitly-neutral", "the hub's digest covers this project")
    found = contents.gather(ws)
    if not found.has_news:
        return Outcome("explicitly-neutral", "there is nothing to say")
    said = decisions.short_hash(ws, day_of(found.at), found.asks, found.projects)
    if said == _LAST_PAGE.get(ws.ledger):
        return Outcome("explicitly-neutral", "nothing has changed since today's page")
    fire.record.stage = "digest"
    with ws.ledger.transaction():
        _LAST_PAGE.set(ws.ledger, said)
        contents.WRITTEN_AT.set(ws.ledger, found.at)
        digest_comment.PAGE.set(ws.ledger, page.markdown(found, for_replies=conversation.is_on(ws)))
        page.AS_TEXT.set(ws.ledger, page.text(found))  # for `notify`
    asks = count(len(found.asks), "decision")
    return Outcome("explicitly-neutral", f"a page with {asks}; see `cockpit digest`")


def _on_the_hubs_page(ws: Workspace) -> bool:
    """Whether the hub's digest covers this project: the hub lists it, and its digest loop fired in the last 2 days."""
    with suppress(Refused), membership.hub_of(ws) as hub:
        if membership.name_in(hub, ws):
            return ws.clock() - (hub.ledger.loop("digest").last or 0) < 2 * DAY
    return False
