"""The rows about a project's spend, loops, probes and metrics. Each part is folded to one row while it is quiet."""

import math
from collections.abc import Sequence

from cockpit.model.evidence import Probe
from cockpit.model.text import count
from cockpit.operator.views.overview import Summary
from cockpit.operator.views.status import LoopStatus
from cockpit.operator.views.trends import Trend
from cockpit.rules.metrics import shown
from cockpit.ui.drawing import formats, lines
from cockpit.ui.drawing.formats import minutes, short
from cockpit.ui.drawing.lines import Line, Span

Entry = str | LoopStatus | Probe | Trend  # A string is the name of a part.
_STATES = {"running": ("●", "good"), "idle": ("○", "muted"), "off": ("–", "muted")}
_INDENT = ("  ", "")


def entries(summary: Summary, *, unfolded: bool) -> list[Entry]:
    status = summary.status
    loops = [loop for loop in status.loops if unfolded or (loop.state == "paused" and not status.paused)]
    probes = [probe for probe in status.probes if unfolded or probe.status == "fail"]
    trends = [trend for trend in summary.trends if unfolded or trend.moved == "worse"]
    return ["Spend", "Loops", *loops, "Probes", *probes, "Matrix", *trends]


def key(entry: Entry) -> object:
    return entry if isinstance(entry, str) else (type(entry), entry.name)


def row(entry: Entry, summary: Summary, width: int) -> Line:
    match entry:
        case LoopStatus():
            return [_INDENT, *_loop_row(entry, summary, width - 2)]
        case Probe():
            return [
                _INDENT,
                formats.symbol(entry.status),
                (f" {entry.name}", ""),
                (f"  {entry.detail or entry.status}", "muted"),
            ]
        case Trend():
            return [_INDENT, *trend_row(entry, summary.trends, width - 2)]
    parts = {"Spend": _spend, "Loops": _loops, "Probes": _probes, "Matrix": _matrix}
    return [*lines.cell(entry, 7, "bold"), *lines.joined(parts[entry](summary))]


def _spend(summary: Summary) -> list[Line]:
    total, cost, tokens = summary.today, summary.ceilings["cost"], summary.ceilings["tokens"]
    today = [(formats.spent(total), ""), (" today", "muted")]
    if not math.isinf(cost.ceiling):
        bar = formats.bar(cost.spent / cost.ceiling if cost.ceiling else 1, 8)
        today = [
            *bar,
            (f" {formats.spent(total)}/{formats.round_money(cost.ceiling)}", ""),
            (" today", "muted"),
        ]
    parts = [today, [(f"{short(tokens.spent)}/{short(tokens.ceiling)}", ""), (" tokens", "muted")]]
    if total.unknown_runs:
        parts.append([(f"{count(total.unknown_runs, 'run')} of unknown cost", "warn")])
    if week := summary.week:
        costs, unknown = [day.cost for day in week], sum(day.unknown_runs for day in week)
        in_all = formats.known_cost(sum(costs), unknown, any(day.estimated for day in week))
        parts.append(
            [
                ("week ", "muted"),
                (formats.sparkline(costs, len(costs), floor=0), "accent"),
                (f" {in_all}", ""),
            ]
        )
    return parts


def _loops(summary: Summary) -> list[Line]:
    return [[loop_mark(loop), (f" {loop.name}", "")] for loop in summary.status.loops if loop.state != "off"]


def _probes(summary: Summary) -> list[Line]:
    statuses = [probe.status for probe in summary.status.probes]
    present = (status for status in ("fail", "unknown", "pass", "not set up") if status in statuses)
    return [[formats.symbol(status), (f" {statuses.count(status)} {status}", "muted")] for status in present]


def _matrix(summary: Summary) -> list[Line]:
    values = [
        [(f"{trend.name} ", "muted"), (shown(trend.latest), ""), _move(trend)] for trend in summary.trends
    ]
    return values or [[("nothing is measured yet", "muted")]]


def _move(trend: Trend) -> Span:
    mark, role = formats.MOVES[trend.moved] if trend.latest is not None else ("?", "warn")
    return f" {mark}", role


def loop_mark(loop: LoopStatus) -> Span:
    return _STATES.get(loop.state, ("‖", "warn"))


def _loop_row(loop: LoopStatus, summary: Summary, width: int) -> Line:
    mark, role = loop_mark(loop)
    names = min(14, max(len(other.name) for other in summary.status.loops))
    left = [
        (f"{mark} ", role),
        *lines.cell(loop.name, names, "muted" if loop.state == "off" else ""),
        (loop.detail, "muted"),
    ]
    if loop.state != "idle":
        return lines.spread(left, [(loop.state, role)], width)
    wait = (loop.next_fire or 0) - summary.now
    when = "idle" if not summary.status.supervisor else f"in {minutes(wait)}" if wait > 0 else "due"
    return lines.spread(left, [(when, "muted")], width)


def trend_row(trend: Trend, listed: Sequence[Trend], width: int) -> Line:
    start = trend.values[0] if trend.values else None
    right = [(shown(trend.latest), "bold"), _move(trend)]
    if width >= 45 and isinstance(trend.latest, float) and start != trend.latest:
        right.insert(0, (f"{shown(start)} → ", "muted"))
    names = min(max(len(other.name) for other in listed), width // 2 - 2)
    right_width = max(lines.width_of(right), 14 if width >= 45 else 0)
    spark = formats.sparkline(trend.values, width - names - 2 - right_width)
    return lines.spread([*lines.cell(trend.name, names), (spark, _move(trend)[1])], right, width)
