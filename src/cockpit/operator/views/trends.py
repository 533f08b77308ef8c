"""The trend of each column of the matrix, which is the table of measurements of the trunk over time."""

from collections.abc import Sequence

from msgspec import Struct

from cockpit.config.schema import Config
from cockpit.model.records import MatrixRow
from cockpit.rules import metrics
from cockpit.tasks import matrix


class Trend(Struct):
    name: str
    latest: float | str | None
    values: list[float]  # the known values, oldest first; grades count from F = 0 to A = 5
    lower_is_better: bool
    moved: metrics.Direction  # whether the last value is better or worse than the first


def number(cell: float | str | None) -> float | None:
    if not isinstance(cell, str):
        return cell
    if not metrics.GRADE.fullmatch(cell):
        return None
    return "FEDCBA".index(cell[0]) + {"+": 0.3, "-": -0.3}.get(cell[1:], 0)


def moved(config: Config, name: str, before: float, after: float) -> metrics.Direction:
    if metric := config.metrics.get(name):
        return metrics.direction(metric, before, after)
    return "same" if before == after else "better" if after > before else "worse"


def of(config: Config, rows: Sequence[MatrixRow]) -> list[Trend]:
    found = []
    for name in sorted(matrix.columns(rows), key=lambda name: name not in config.metrics):
        cells = [row.cells[name] for row in rows if name in row.cells]
        values = [value for cell in cells if (value := number(cell)) is not None]
        lower = name in config.metrics and config.metrics[name].better == "lower"
        direction = moved(config, name, values[0], values[-1]) if values else "same"
        found.append(Trend(name, cells[-1], values, lower, direction))
    return found
