"""What the slow jobs share. They leave a candidate, a report, or the reason for their failure."""

from cockpit.loops.frame import Frame
from cockpit.tasks import spending
from cockpit.workspace.workspace import Workspace


def owed(ws: Workspace, name: str) -> bool:
    return bool(ws.ledger.fact(f"owed:{name}", bool))


def has_work(ws: Workspace, name: str) -> bool:
    """A job that a ceiling or a rate limit held back does not wait a week or a month for its next turn."""
    return owed(ws, name) and not spending.hold(ws, name)


def put_off(frame: Frame) -> str | None:
    """Why no run can start now. The job then fires again as soon as one can."""
    if hold := spending.hold(frame.ws, frame.loop):
        frame.ws.ledger.remember(f"owed:{frame.loop}", True)
    return hold


def begin(frame: Frame) -> None:
    frame.ws.ledger.forget(f"owed:{frame.loop}")
    frame.ws.ledger.forget(f"troubles:{frame.loop}")


def report(frame: Frame, troubles: list[str]) -> None:
    """For the audit trail and the digest."""
    for trouble in troubles:
        frame.note(frame.loop, trouble)
    frame.ws.ledger.remember(f"troubles:{frame.loop}", troubles)
