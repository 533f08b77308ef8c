"""Reading a metric's value, and telling movement from noise."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from cockpit.config.schema import Metric
from cockpit.model.evidence import Movement, Reading
from cockpit.model.records import MatrixRow
from cockpit.model.text import one_line

Direction = Literal["better", "worse", "same"]
GRADE = re.compile("[A-F][+-]?")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def read(stdout: str) -> Reading:
    line = stdout.strip().rpartition("\n")[2].strip()
    if GRADE.fullmatch(line):
        return Reading(line)
    number = line.removesuffix("%").rstrip()
    if _NUMBER.fullmatch(number) and math.isfinite(float(number)):
        return Reading(float(number))
    detail = f"printed `{one_line(line)}`, not a number or a grade" if line else "printed nothing"
    return Reading(None, detail)


def direction(metric: Metric, before: float, after: float) -> Direction:
    change = abs(after - before)
    allowed = metric.tolerance.around(before)
    if change <= allowed or math.isclose(change, allowed):
        return "same"
    return "better" if (after > before) == (metric.better == "higher") else "worse"


def compare(name: str, metric: Metric, before: Reading | None, after: Reading) -> Movement:
    old, new = before.value if before else None, after.value
    if old is None or isinstance(old, str):
        return Movement(name, old, new, "not compared", after.detail or ("a grade" if old else "no baseline"))
    if new is None or isinstance(new, str):
        return Movement(name, old, new, "unknown", after.detail or f"printed the grade {new}, not a number")
    return Movement(name, old, new, direction(metric, old, new))


def confirmed(first: Movement, again: Callable[[], Movement]) -> Movement:
    """Checks `first` by measuring both commits `again`. A metric counts as moved only if two measurements agree."""
    second = again()
    if (first.moved, second.moved) == ("better", "worse"):  # a stray first reading could hide a regression
        first, second = second, again()
    if second.moved == first.moved:
        return first
    if second.moved in ("unknown", "not compared"):
        return Movement(first.name, first.before, first.after, "unknown", f"measured again: {second.detail}")
    return Movement(first.name, second.before, second.after, "same", "a second measurement did not agree")


def worst(metrics: Mapping[str, Metric], rows: Sequence[MatrixRow]) -> str | None:
    """Returns the metric that is furthest below its best in `rows`. In a tie, returns the one that improved least."""
    scores = {}
    for name, metric in metrics.items():
        sign = 1 if metric.better == "higher" else -1
        values = [sign * value for row in rows if isinstance(value := row.cells.get(name), float)]
        if values:
            scale = max(map(abs, values)) or 1
            scores[name] = ((values[-1] - max(values)) / scale, (values[-1] - values[0]) / scale)
    return min(scores, key=lambda name: scores[name], default=None)


def shown(value: float | str | None) -> str:
    return "unknown" if value is None else value if isinstance(value, str) else f"{value:.10g}"
