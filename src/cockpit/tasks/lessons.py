"""What went wrong before, for later runs to read."""

from cockpit.model.records import Message
from cockpit.model.text import one_line
from cockpit.workspace.workspace import Workspace

SHOWN = 10


def record(ws: Workspace, text: str) -> None:
    text = one_line(text, 400)
    if text not in recent(ws):
        ws.ledger.messages.add(Message("lesson", text, sender="cockpit"))


def recent(ws: Workspace) -> list[str]:
    return [lesson.text for lesson in ws.ledger.messages.where(kind="lesson", last=SHOWN)]
