"""Builds the lines that the overview page's panes show."""

import math
from collections.abc import Sequence

from cockpit.model.evidence import Probe
from cockpit.model.records import Decision, Fire
from cockpit.model.spend import Caps, Spent
from cockpit.model.text import count, dollars
from cockpit.operator.views.load import Load
from cockpit.operator.views.overview import Absence, Summary
from cockpit.operator.views.status import LoopStatus
from cockpit.operator.views.trends import Trend
from cockpit.rules.budget import WARN_AT
from cockpit.rules.metrics import shown
from cockpit.ui.drawing import formats, lines
from cockpit.ui.drawing.formats import age, minutes, short
from cockpit.ui.drawing.lines import Line, Span

_STATES = {"running": ("●", "good"), "idle": ("○", "muted"), "off": ("–", "muted")}


def loop_mark(loop: LoopStatus) -> Span:
    return _STATES.get(loop.state, ("‖", "warn"))


def loop_row(loop: LoopStatus, summary: Summary, load: Load | None, width: int) -> Line:
    mark, role = loop_mark(loop)
    names = min(14, max(len(other.name) for other in summary.status.loops))
    left = [(f"{mark} ", role), *lines.cell(loop.name, names, "muted" if loop.state == "off" else "bold")]
    roomy = width >= 45
    if loop.state == "running":
        doing = formats.progress(loop.detail)[0 if roomy else -1 :]
        left += [(f"{loop.task} " if loop.task else "", "accent"), *doing]
        right = f"{load_text(load)} {age(summary.now - summary.fires[loop.fire or ''].at)}".strip()
        if lines.width_of(left) + len(right) >= width:
            right = load_text(load).replace(" cpu", "")
        return lines.spread(left, [(right, "good")] if roomy else [], width)
    if roomy:
        left.append((loop.detail, "muted"))
    if loop.state != "idle":
        return lines.spread(left, [(loop.state, role)], width)
    wait = (loop.next_fire or 0) - summary.now
    when = "idle" if not summary.status.supervisor else f"in {minutes(wait)}" if wait > 0 else "due"
    return lines.spread(left, [(when, "muted")], width)


def load_text(load: Load | None) -> str:
    if load is None:
        return ""
    return ("" if load.cores is None else f"{load.cores:.0%} cpu ") + f"{short(load.memory)}B"


def decision_row(decision: Decision, now: float, width: int, where: str = "") -> Line:
    role = f"{formats.KIND_ROLES.get(decision.kind, 'warn')} bold"
    kind = lines.cell(decision.kind, 8 if width >= 40 else max(5, len(decision.kind)), role)
    right = [(f"{decision.task or ''} {minutes(now - decision.at):>3}".lstrip(), "muted")]
    return lines.spread([*kind, (where, "info"), (decision.title, "")], right if width >= 50 else [], width)


def trend_row(trend: Trend, listed: Sequence[Trend], width: int) -> Line:
    mark, role = formats.MOVES[trend.moved] if trend.latest is not None else ("?", "warn")
    start = trend.values[0] if trend.values else None
    right = [(shown(trend.latest), "bold"), (f" {mark}", role)]
    if width >= 45 and isinstance(trend.latest, float) and start != trend.latest:
        right.insert(0, (f"{shown(start)} → ", "muted"))
    names = min(max(len(other.name) for other in listed), width // 2 - 2)
    right_width = max(lines.width_of(right), 14 if width >= 45 else 0)
    spark = formats.sparkline(trend.values, width - names - 2 - right_width)
    return lines.spread([*lines.cell(trend.name, names), (spark, role)], right, width)


def _label(word: str, width: int) -> Line:
    return lines.cell(word, 7 if width >= 32 else 6, "muted")


def _gauge(label: str, used: float | None, cap: float, words: str, width: int) -> Line:
    share = (used or 0) / cap if cap else float(bool(used))
    if share >= 1:
        words += "!"
    room = max(len(words), 11 if width >= 32 else 9)
    name = _label(label, width)
    length = width - lines.width_of(name) - room - 1
    if length < 3:
        return lines.fit(lines.spread(name, [(words, "warn" if share >= WARN_AT else "")], width), width)
    return [*name, *formats.bar(share, length), (f" {words:<{room}}", "")]


def _money(amount: float) -> str:
    return dollars(amount).removesuffix(".00")


def _pairs(gauges: Sequence[tuple[str, float | None, float, str]], width: int) -> list[Line]:
    half = (width - 2) // 2
    cells = [_gauge(*gauge, half) for gauge in gauges]
    return [lines.joined(pair) for pair in zip(cells[::2], [*cells[1::2], []], strict=False)]


def budgets(fire: Fire | None, caps: Caps, width: int, height: int) -> list[Line]:
    spent, caps = fire.spent if fire else Spent(), (fire and fire.caps) or caps
    cost = "?" if spent.cost is None else dollars(spent.cost, spent.estimated)
    gauges = [
        ("turns", spent.turns, caps.turns, f"{spent.turns}/{caps.turns}"),
        ("tokens", spent.tokens, caps.tokens, f"{short(spent.tokens)}/{short(caps.tokens)}"),
        ("time", spent.seconds, caps.seconds, f"{age(spent.seconds)}/{age(caps.seconds)}"),
        ("money", spent.cost, caps.cost, f"{cost}/{_money(caps.cost)}"),
        ("writes", spent.side_effects, caps.side_effects, f"{spent.side_effects}/{caps.side_effects}"),
    ]
    rows = _pairs(gauges, width)
    signals, nudges = fire.signals if fire else {}, fire.nudges if fire else 0
    words = ", ".join(count(n, noun) for n, noun in ((len(signals), "signal"), (nudges, "nudge")) if n)
    words = words if width >= 66 else words.partition(",")[0]
    rows[-1] += [*_label("thrash", (width - 2) // 2), (words or "none", "warn bold" if words else "muted")]
    evidence = [[(f"! {name}: ", "warn"), (seen, "")] for name, seen in signals.items()]
    whole = rows + lines.wrapped(evidence, width, 2)
    return whole if len(whole) <= height else rows + evidence


def today(summary: Summary, width: int) -> list[Line]:
    total, cost, tokens = summary.today, summary.ceilings["cost"], summary.ceilings["tokens"]
    spent = formats.spent(total)
    money = spent if math.isinf(cost.ceiling) else f"{spent}/{_money(cost.ceiling)}"
    used = f"{short(tokens.spent)}/{short(tokens.ceiling)}"
    gauges = [("money", cost.spent, cost.ceiling, money), ("tokens", tokens.spent, tokens.ceiling, used)]
    rows = _pairs(gauges, width)
    remarks = ["dollars are API-equivalent"] if total.api_equivalent else []
    if total.unknown_runs:
        remarks.append(f"{count(total.unknown_runs, 'run')} of unknown cost")
    return [*rows, [("; ".join(remarks), "muted")]] if remarks else rows


def week(summary: Summary) -> Line:
    if not summary.week:
        return []
    costs = [day.cost for day in summary.week]
    unknown = sum(day.unknown_runs for day in summary.week)
    total = formats.known_cost(sum(costs), unknown, any(day.estimated for day in summary.week))
    spark = formats.sparkline(costs, len(costs), floor=0)
    return [("week ", "muted"), (spark, "accent"), (f" {total}", "muted")]


def probes(found: Sequence[Probe], width: int, height: int) -> list[Line]:
    """Lists the probes with their details if there is room, and otherwise side by side, the worst first."""

    def named(probe: Probe, width: int) -> Line:
        role = "muted" if probe.status == "not set up" else ""
        return [formats.symbol(probe.status), (" ", ""), *lines.fit([(probe.name, role)], width)]

    if height < len(found):
        order = ["fail", "unknown", "pass", "not set up"]
        ranked = sorted(found, key=lambda probe: order.index(probe.status))
        return lines.flowed([named(probe, len(probe.name)) for probe in ranked], width)
    names = min(20, max((len(probe.name) for probe in found), default=0))
    rows = [[*named(probe, names), (f" {probe.detail or probe.status}", "muted")] for probe in found]
    whole = lines.wrapped(rows, width, names + 3)
    return whole if len(whole) <= height else rows


def since(absence: Absence, waiting: int) -> Line:
    waits = f"{count(waiting, 'decision')} waiting" if waiting else "nothing waiting"
    titles = f": {'; '.join(absence.shipped[:20])}" if absence.shipped else ""
    return [
        (f"Since you left {age(absence.seconds)} ago: ", "info bold"),
        (f"{absence.spent.money} spent, {waits}, ", ""),
        (f"{len(absence.shipped) or 'nothing'} shipped", "good" if absence.shipped else ""),
        (titles, "muted"),
    ]
