"""Notices when the loops are spending and nothing moves."""

from typing import Literal

from cockpit.model.records import Decision, Message
from cockpit.rules.metrics import shown
from cockpit.rules.totals import total
from cockpit.tasks import decisions
from cockpit.workspace.workspace import Workspace

Kind = Literal["builds", "landings"]
KINDS: tuple[Kind, ...] = ("builds", "landings")
LIMIT = 7

_WORDS: dict[Kind, tuple[str, str]] = {
    "builds": (f"{LIMIT} builds in a row gave no accepted candidate", "The loops are paused."),
    "landings": (f"{LIMIT} landings in a row improved no metric", "Work that agents proposed is paused."),
}


def count(ws: Workspace, kind: Kind, *, progress: bool) -> None:
    with ws.ledger.transaction():
        streak = [] if progress else [*(ws.ledger.fact(f"streak:{kind}", list[float]) or []), ws.clock()]
        ws.ledger.remember(f"streak:{kind}", streak[-LIMIT:])
        if len(streak) >= LIMIT and not stalled(ws, kind):
            ws.ledger.remember(f"stalled:{kind}", True)
            title, effect = _WORDS[kind]
            detail = f"{effect}\n\n{_evidence(ws, streak[0])}"
            decisions.ask(ws, Decision("stall", title, key=f"stall:{kind}", detail=detail, proposal="Go on."))
            ws.ledger.remember("stall-to-explain", title)
            ws.ledger.messages.add(
                Message("directive", f"{title}. Find the root cause.", "analyst", "reviewer")
            )


def stalled(ws: Workspace, kind: Kind) -> bool:
    return bool(ws.ledger.fact(f"stalled:{kind}", bool))


def lift(ws: Workspace, kind: str) -> None:
    with ws.ledger.transaction():
        if ws.ledger.fact(f"stalled:{kind}", bool):
            ws.ledger.forget(f"st*:{kind}")
            decisions.withdraw(ws, "key = ?", f"stall:{kind}")


def _evidence(ws: Workspace, since: float) -> str:
    recent = "coalesce(ended, ?1) >= ?1"
    # The first task of the streak was paid for before the streak began.
    fires = ws.ledger.fires.where(
        f"agent IS NOT NULL AND ({recent} OR task IN (SELECT task FROM fires WHERE {recent}))", since
    )
    lines = [f"Spent meanwhile: {total(fires).money} in {len(fires)} runs."]
    rows = ws.ledger.matrix.where(last=LIMIT + 1)
    for name in rows[-1].cells if rows else ():
        lines.append(f"{name}: {' → '.join(shown(row.cells.get(name)) for row in rows)}")
    builds = [fire for fire in fires if fire.stage == "build" and fire.verdict][-LIMIT:]
    return "\n".join([*lines, *(f"{fire.id} {fire.task}: {fire.verdict}, {fire.reason}" for fire in builds)])
