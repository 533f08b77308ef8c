"""Tells each target of `notify` what it has not heard yet: new decisions, and the digest."""

import hashlib
from collections.abc import Callable

from msgspec.structs import replace

from cockpit.ledger import locks
from cockpit.model.errors import Refused
from cockpit.model.forge import Told
from cockpit.model.inert import inert
from cockpit.model.records import Decision
from cockpit.model.text import count, one_line, safe, trim
from cockpit.tasks import controls, decisions
from cockpit.tasks.queue import Queue
from cockpit.workspace import notify
from cockpit.workspace.workspace import Workspace

LISTED = 8  # decisions named in one message
LENGTH = 4000  # characters of the digest
GATHER = 600.0  # seconds for which a plan waits for those that follow it
RETRY, LATEST_RETRY = 60.0, 3600.0


def send_news(ws: Workspace, complain: Callable[[str], None]) -> None:
    """Whatever goes wrong ends up in `complain`, and is tried again by a later fire."""
    with locks.hold(ws.lock("notify")):
        for entry in dict.fromkeys(ws.config.notify):
            fact = f"told:{_hash(entry)}"
            told = ws.ledger.fact(fact, Told) or Told()
            if 0 < told.not_before - ws.clock() <= LATEST_RETRY:
                continue
            try:
                for title, body, after in _news(ws, told):
                    send = notify.prepare(entry)
                    # Recorded first: a crash in mid-air costs one message at worst, and never repeats one.
                    ws.ledger.remember(fact, after)
                    send(one_line(inert(title)), inert(safe(ws.redactor.text(body))))
                    told = after
            except Exception as error:
                rest = min(RETRY * 2 ** min(told.failures, 10), LATEST_RETRY)
                ws.ledger.remember(
                    fact, replace(told, failures=told.failures + 1, not_before=ws.clock() + rest)
                )
                # Only cockpit's own messages are sure to be free of the URL.
                why = str(error) if isinstance(error, Refused) else type(error).__name__
                complain(f"{notify.name_of(entry)}: {why}")


def _news(ws: Workspace, told: Told) -> list[tuple[str, str, Told]]:
    """Each message, with how far the target is once it has gone."""
    news, project, waiting = [], ws.root.name, decisions.waiting(ws)
    told = replace(told, failures=0, not_before=0)
    new = [decision for decision in waiting if int(decision.id[1:]) > told.decision]
    if new and not _more_to_come(ws, new):
        told = replace(told, decision=int(new[-1].id[1:]))
        lines = [f"{decision.id} {decision.kind}: {decision.title}" for decision in new[:LISTED]]
        lines += [f"and {len(new) - LISTED} more"] * (len(new) > LISTED)
        lines += [f"{len(waiting)} in the inbox in all"] * (len(waiting) > len(new))
        news.append((f"cockpit, {project}: {count(len(new), 'new decision')}", "\n".join(lines), told))
    page = ws.ledger.fact("digest", str)
    if page and _hash(page) != told.digest:
        news.append((f"cockpit, {project}: digest", trim(page, LENGTH), replace(told, digest=_hash(page))))
    return news


def _more_to_come(ws: Workspace, new: list[Decision]) -> bool:
    """A checklist is planned one task a fire, and its plans are one batch."""
    if any(decision.kind != "plan" for decision in new) or ws.clock() - new[0].at > GATHER:
        return False
    running = ws.supervised() and ws.config.loop("implementer").enabled
    if not running or controls.paused(ws) or ws.ledger.loop("implementer").paused:
        return False
    following = Queue(ws).most_urgent("implementer")
    return following is not None and following.task.state in ("queued", "planning")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
