"""Marks, bars, sparklines and short forms of numbers. No meaning is shown by colour alone."""

import re
from collections.abc import Sequence

from cockpit.model import words
from cockpit.model.evidence import SYMBOLS
from cockpit.model.records import Fire
from cockpit.model.text import dollars, duration
from cockpit.rules.budget import WARN_AT
from cockpit.rules.totals import Total
from cockpit.ui.drawing.lines import Line, Span, cell

STATUS_ROLES = {"pass": "good", "fail": "bad", "unknown": "warn", "not set up": "muted"}
MOVES: dict[str, Span] = {"better": ("✓", "good"), "worse": ("✗", "bad"), "same": ("=", "muted")}
_OUTCOMES = {
    **dict.fromkeys(("convergent", "accepted", "shipped", "planned", "done"), ("✓", "good")),
    **dict.fromkeys(("regressive", "rejected", "failed"), ("✗", "bad")),
    **dict.fromkeys(("drifting", "over budget"), ("~", "warn")),
    "unknown": ("?", "warn"),
    "asked you": ("◆", "warn"),
    "stopped": ("■", "warn"),
    "running": ("●", "accent"),
}
KIND_ROLES = {"plan": "accent", "ship": "good", "table": "info", "blocker": "bad", "stall": "bad"}
_BLOCKS = "▁▂▃▄▅▆▇"  # The full block, █, is left out because it would touch the row above.
_STAGES = {
    **dict.fromkeys(("queued", "planned"), ("○", "")),
    words.WAITING: ("◆", "warn bold"),
    "stopped": ("■", "warn"),
    "set aside": ("‖", "warn"),
    "shipped": ("✓", "good"),
    "reverted": ("↩", "warn"),
    "dropped": ("✗", "muted"),
}
STAGE_WIDTH = len(words.WAITING) + 2


def outcome(fire: Fire) -> Span:
    word = words.outcome(fire)
    mark, role = _OUTCOMES.get(word, ("·", "muted"))
    return f"{mark} {word}", role


def id_and_stage(id: str, stage: str) -> Line:
    mark, role = _STAGES.get(stage, ("●", "accent"))
    return [*cell(id, max(3, len(id)), "muted"), *cell(f"{mark} {stage}", STAGE_WIDTH, role)]


def symbol(status: str) -> Span:
    return SYMBOLS[status], STATUS_ROLES[status]


def bar(share: float, width: int, role: str = "") -> Line:
    role = role or ("bad" if share >= 1 else "warn" if share >= WARN_AT else "good")
    filled = min(width, max(round(share * width), 1 if share > 0 else 0))
    return [("━" * filled, role), ("┄" * (width - filled), "border")]


def sparkline(values: Sequence[float], width: int, floor: float | None = None) -> str:
    if not values or width < 2:
        return ""
    if len(values) > width:
        values = [values[round(n * (len(values) - 1) / (width - 1))] for n in range(width)]
    low, high = min(values) if floor is None else floor, max(values)
    span = high / 2 - low / 2  # Halving keeps the largest floats from overflowing.
    return "".join(_BLOCKS[round((value / 2 - low / 2) / span * 6) if span else 0] for value in values)


def short(number: float) -> str:
    for unit, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return f"{number / size:.{0 if number >= 10 * size else 1}f}".removesuffix(".0") + unit
    return f"{number:.0f}"


def known_cost(cost: float | None, unknown_runs: int, estimated: bool) -> str:
    """Formats a sum of costs. If some runs' cost is unknown, appends "+", or returns "?" if the sum is 0 or None."""
    if not unknown_runs:
        return dollars(cost, estimated)
    return f"{dollars(cost, estimated)}+" if cost else "?"


def round_money(amount: float) -> str:
    return dollars(amount).removesuffix(".00")


def spent(total: Total) -> str:
    return known_cost(total.cost, total.unknown_runs, total.estimated)


def age(seconds: float) -> str:
    return duration(max(0, int(seconds)))


def minutes(seconds: float) -> str:
    """Rounds to whole minutes, for durations that are not repainted every second."""
    return duration(60 * max(1, round(seconds / 60)))


def progress(doing: str) -> Line:
    """Returns `doing` as a line, with a progress bar in front if it holds a count such as "2 of 5"."""
    counted = re.search(r"\b(\d{1,4}) of ([1-9]\d{0,3})\b", doing)
    share = [*bar((int(counted[1]) - 0.5) / int(counted[2]), 5, "accent"), (" ", "")] if counted else []
    return [*share, (doing or "starting", "")]


def fire_name(fire: Fire) -> str:
    return " ".join(filter(None, (fire.id, fire.loop, fire.stage, fire.task)))
