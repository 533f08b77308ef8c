"""Shows the daily digest, and approves its decisions with one answer."""

from collections.abc import Iterator
from contextlib import closing, suppress

from cockpit.digest import contents, page
from cockpit.hub import membership
from cockpit.model.errors import BadInput, Refused
from cockpit.operator.actions import answers
from cockpit.operator.views.evidence import Section
from cockpit.rules import questions
from cockpit.workspace.workspace import Workspace


def sections(ws: Workspace, how_to_answer: str) -> list[Section]:
    """Returns the hub's digest if the hub can be read and lists this project, or else the project's own digest."""
    found = None
    with suppress(*membership.BROKEN), membership.hub_of(ws) as hub:
        if hub is not ws and membership.name_in(hub, ws):
            found = contents.gather(hub)
    return [Section(*section) for section in page.sections(found or contents.gather(ws), how_to_answer)]


def answer(ws: Workspace, text: str, hash: str) -> Iterator[tuple[bool, str]]:
    """Approves the digest's decisions, and yields `(ok, message)` for each. One that is left open counts as ok."""
    excepted, found = questions.excepted_rows(text), contents.gather(ws)
    if excepted is None:
        raise BadInput('answer the digest with "go" or "go except 1, 2.1"')
    if hash.strip() != found.hash:
        raise Refused("the decisions have changed since that page; read it again with `cockpit digest`")
    known = {str(ask.number) for ask in found.asks}
    known |= {f"{ask.number}.{row.id}" for ask in found.asks for row in ask.decision.rows}
    if unknown := set(excepted) - known:
        raise BadInput(f"the page has no row {min(unknown)}; see `cockpit digest`")
    for ask in found.asks:
        one, name = ask.decision, f"{ask.number}. {ask.project} {ask.decision.id}"
        if ask.alone or str(ask.number) in excepted:
            yield True, f"{name}: left open"
            continue
        rows = [row.id for row in one.rows if f"{ask.number}.{row.id}" in excepted]
        try:
            with closing(membership.open_at(ask.path, ws.clock)) as project:
                said = answers.approve(project, one.id, one.hash, excepted=rows)
        except membership.BROKEN as error:
            yield False, f"{name}: {error}"
        else:
            yield True, f"{name}: {said}"
