"""Sends new decisions and the latest digest to each target in the config's `notify` list."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from cockpit.digest.page import AS_TEXT
from cockpit.ledger import locks
from cockpit.ledger.facts import Fact
from cockpit.model.clock import short_stamp
from cockpit.model.errors import Refused
from cockpit.model.hashes import sha256
from cockpit.model.inert import inert
from cockpit.model.records import Decision
from cockpit.model.text import count, one_line, safe, trim
from cockpit.supervisor import notify_targets
from cockpit.tasks import claims, controls, decisions
from cockpit.tasks.queue import Queue
from cockpit.workspace.workspace import Workspace

LISTED = 8  # the most decisions that one message lists
LENGTH = 4000  # the most characters of the digest that one message holds
GATHER = 600.0  # the most seconds that a plan's notification is held back, to be sent with later plans
RETRY, LATEST_RETRY = 60.0, 3600.0


class Told(Struct):
    decision: int = 0  # the number of the newest decision that was sent to this target
    digest: str = ""  # a hash of the latest digest that was sent
    problem: str = ""  # why the latest attempt to send failed
    failures: int = 0
    not_before: float = 0


_TOLD = Fact("told", Told)


def send_news(ws: Workspace, complain: Callable[[str], None]) -> None:
    """Sends each target its new decisions and digest. A failure goes to `complain`, and a later fire tries again."""
    with locks.hold(ws.lock("notify")):
        for entry in dict.fromkeys(ws.config.notify):
            if 0 < _told(ws, entry).not_before - ws.clock() <= LATEST_RETRY:
                continue
            try:
                _tell(ws, entry)
            except Exception as error:
                # Another library's error message could contain the target's secret URL, so only its type is shown.
                why = str(error) if isinstance(error, Refused) else type(error).__name__
                _put_off(ws, entry, why)
                complain(f"{notify_targets.name_of(entry)}: {why}")


def problem(ws: Workspace, entry: str) -> str:
    told = _told(ws, entry)
    retry = f"the first fire after {short_stamp(told.not_before)} tries again"
    return f"{told.problem} ({retry})" if told.problem else ""


def notices(ws: Workspace) -> list[str]:
    problems = {entry: problem(ws, entry) for entry in ws.config.notify}
    return [f"notify {notify_targets.name_of(entry)}: {why}" for entry, why in problems.items() if why]


def _tell(ws: Workspace, entry: str) -> None:
    """Records each message only after sending it, so a crash may repeat a message but cannot lose one."""
    before = _told(ws, entry)
    told = Told(before.decision, before.digest)
    news = _news(ws, told)
    for title, body, after in news:
        notify_targets.prepare(entry)(one_line(inert(title)), inert(safe(ws.redactor.text(body))))
        _fact(entry).set(ws.ledger, after)
    if before.problem and not news:  # Nothing is left to send, so the old failure is cleared.
        _fact(entry).set(ws.ledger, told)


def _put_off(ws: Workspace, entry: str, why: str) -> None:
    told = _told(ws, entry)
    told.problem, told.not_before = why, ws.clock() + min(RETRY * 2 ** min(told.failures, 10), LATEST_RETRY)
    told.failures += 1
    _fact(entry).set(ws.ledger, told)


def _told(ws: Workspace, entry: str) -> Told:
    return _fact(entry).get(ws.ledger) or Told()


def _fact(entry: str) -> Fact[Told]:
    """Returns the fact for one `notify` entry. Its key is a hash, because the entry may be a secret URL."""
    return _TOLD.of(sha256(entry)[:16])


def _news(ws: Workspace, told: Told) -> list[tuple[str, str, Told]]:
    """Returns each message's title and body, with what to record once it has been sent."""
    news, project, waiting = [], ws.root.name, decisions.waiting(ws)
    new = [decision for decision in waiting if int(decision.id[1:]) > told.decision]
    if new and not _more_to_come(ws, new):
        told = replace(told, decision=int(new[-1].id[1:]))
        lines = [f"{decision.id} {decision.kind}: {decision.title}" for decision in new[:LISTED]]
        if len(new) > LISTED:
            lines.append(f"and {len(new) - LISTED} more")
        if len(waiting) > len(new):
            lines.append(f"{len(waiting)} in the inbox in all")
        news.append((f"cockpit, {project}: {count(len(new), 'new decision')}", "\n".join(lines), told))
    page = AS_TEXT.get(ws.ledger)
    if page and sha256(page) != told.digest:
        news.append((f"cockpit, {project}: digest", trim(page, LENGTH), replace(told, digest=sha256(page))))
    return news


def _more_to_come(ws: Workspace, new: list[Decision]) -> bool:
    """Whether to hold back `new` because more plans are coming, so that an imported checklist sends one message."""
    if any(decision.kind != "plan" for decision in new) or ws.clock() - new[0].at > GATHER:
        return False
    running = ws.supervised() and ws.config.loop("implementer").enabled
    if not running or controls.paused(ws) or ws.ledger.loop("implementer").paused:
        return False
    queue = Queue(ws)
    following = [choice.task for choice in queue.to_start("implementer")]
    following += [task for task in queue.tasks if task.state == "planning" and claims.claimant(ws, task.id)]
    return any(task.state in ("queued", "planning") and not task.quick for task in following)
