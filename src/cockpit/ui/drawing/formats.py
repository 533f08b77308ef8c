"""Marks, bars, sparklines and short forms of numbers. No meaning is shown by colour alone."""

import re
from collections.abc import Sequence

from cockpit.model.evidence import SYMBOLS
from cockpit.model.records import Fire, Task
from cockpit.model.text import dollars, duration
from cockpit.rules.budget import WARN_AT
from cockpit.rules.totals import Total
from cockpit.ui.drawing.lines import Line, Span, cell

STATUS_ROLES = {"pass": "good", "fail": "bad", "unknown": "warn", "not set up": "muted"}
MOVES: dict[str, Span] = {"better": ("✓", "good"), "worse": ("✗", "bad"), "same": ("=", "muted")}
VERDICTS: dict[str | None, Span] = {
    "convergent": ("✓ convergent", "good"),
    "explicitly-neutral": ("· neutral", "muted"),
    "drifting-neutral": ("~ drifting", "warn"),
    "regressive": ("✗ regressive", "bad"),
    "unknown": ("? unknown", "warn"),
    None: ("● running", "accent"),
}
KIND_ROLES = {"plan": "accent", "ship": "good", "table": "info", "blocker": "bad", "stall": "bad"}
_BLOCKS = "▁▂▃▄▅▆▇"  # The full block, █, is left out because it would touch the row above.
_STATES: dict[str, Span] = {
    **dict.fromkeys(("queued", "ready"), ("○", "")),
    **dict.fromkeys(("plan-review", "ship-review"), ("◆", "warn")),
    "parked": ("‖", "warn"),
    "shipped": ("✓", "good"),
    "reverted": ("↩", "warn"),
    "dropped": ("✗", "muted"),
}


def task_row(task: Task) -> Line:
    mark, role = _STATES.get(task.state, ("●", "accent"))
    state = cell(f"{mark} {task.state}", 13, role)
    return [*cell(task.id, max(3, len(task.id)), "muted"), *state, (task.title, "" if task.open else "muted")]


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
