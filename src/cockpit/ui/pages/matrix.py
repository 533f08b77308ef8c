"""The matrix page: each metric's value at each measured commit of the trunk, and what was spent to change it."""

from itertools import chain
from operator import attrgetter

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from cockpit.model.clock import short_stamp
from cockpit.model.text import count
from cockpit.operator.views import history, trends
from cockpit.operator.views.history import Movement, Snapshot
from cockpit.operator.views.trends import Trend
from cockpit.rules.metrics import shown
from cockpit.ui.drawing import formats, lines, plots, project_state, spend_rows
from cockpit.ui.drawing.lines import Line, cell
from cockpit.ui.pages.page import Page
from cockpit.ui.panes.pane import Panel
from cockpit.ui.panes.reader import Reader
from cockpit.ui.panes.rows import Rows

NOTHING = "Nothing is measured yet."
_name, _row_id = attrgetter("name"), attrgetter("row.id")


class Matrix(Page):
    def __init__(self) -> None:
        self.metrics = Rows(
            "Metrics", self._metric, id="metrics", key=_name, empty=self._empty, moved=self._name_plots
        )
        self.table = Rows("Snapshots", self._row, key=_row_id, empty=self._empty, heading=self._heading)
        self.table.add_class("-quiet")
        self.spend = Reader("Spend")
        self.by_row = Panel("Trend", lambda width: self._plot(width, self.by_row.room.height, by_spend=False))
        self.by_spend = Panel(
            "Against spend", lambda width: self._plot(width, self.by_spend.room.height, by_spend=True)
        )
        self.by_row.can_focus = self.by_spend.can_focus = True
        self._found: Movement | None = None
        self._asked: object = None
        self._wanted_metric = ""
        super().__init__(self.metrics, self.by_row, self.by_spend, self.table, self.spend)

    def compose(self) -> ComposeResult:
        yield Vertical(self.metrics, self.spend, id="beside")
        yield Vertical(Horizontal(self.by_row, self.by_spend), self.table.frame)

    def choose_panes(self) -> None:
        self.share_a_place(self.by_row, self.by_spend, "the plot against spend")

    def update(self) -> None:
        summary = self.cockpit.summary
        # Adding up a month's spend is slow, so it is not repeated each time a running fire's token count changes.
        asked = (
            summary.row,
            summary.tasks,
            summary.today.runs,
            [(fire.id, fire.ended) for fire in summary.fires.values()],
        )
        if asked != self._asked:
            self._asked = asked
            self.cockpit.read("matrix", history.movement, self._arrived)

    def reveal(self, subject: str) -> None:
        self._wanted_metric = "" if self.metrics.select(subject) else subject
        self._name_plots()

    def _arrived(self, found: Movement) -> None:
        self._found = found
        self.metrics.show(found.trends)
        self.reveal(self._wanted_metric)
        self._wanted_metric = ""
        self.table.show(found.snapshots[::-1])
        unknown = found.unknown_runs
        self.by_spend.foot = f"leaves out {count(unknown, 'run')} of unknown cost" if unknown else ""
        self.spend.note = [(f"last {count(found.spend.days, 'day')}", "muted")]
        self.spend.show(spend_rows.report(found.spend), keep_place=True)

    def _name_plots(self) -> None:
        if trend := self.metrics.current:
            self.by_row.title, self.by_spend.title = trend.name, f"{trend.name} against spend"
            self.by_row.note = [(f"{'lower' if trend.lower_is_better else 'higher'} is better", "muted")]

    def _empty(self) -> str:
        return f"{NOTHING} The first fire adds a row." if self._found else "Reading…"

    def _metric(self, trend: Trend, width: int) -> Line:
        return project_state.trend_row(trend, self.metrics.items, width)

    def _plot(self, width: int, height: int, *, by_spend: bool) -> list[Line]:
        trend = self.metrics.current
        if trend is None or self._found is None:
            return [[(NOTHING if self._found else "Reading…", "muted")]]
        if by_spend and self._found.unknown_runs and not any(one.spent for one in self._found.snapshots):
            return lines.wrap([("What the runs cost is unknown.", "muted")], width)
        points = tuple(
            (one.spent if by_spend else float(one.row.id[1:]), value)
            for one in self._found.snapshots
            if (value := trends.number(one.row.cells.get(trend.name))) is not None
        )
        drawn = plots.line_plot(points, width, height, "${:,.2f}" if by_spend else "r{:.0f}")
        return drawn if len(drawn) > 1 else lines.wrapped(drawn, width)

    def _columns(self, width: int) -> list[tuple[str, int]]:
        """Returns the name and width of each metric column that fits, scrolled so as to include the selected metric."""
        columns = [(trend.name, min(max(len(trend.name), 9), 20)) for trend in self.metrics.items]
        room, first = width - lines.width_of(self._lead(width, "", "", "")), 0
        selected = self.metrics.index
        while first < selected and sum(size + 1 for _, size in columns[first : selected + 1]) > room:
            first += 1
        return [(name, size) for name, size in columns[first:] if (room := room - size - 1) >= -1]

    def _lead(self, width: int, row: str, when: str, commit: str) -> Line:
        number = cell(row, max(3, len(self.table.items[0].row.id)), "muted")
        return [*number, *cell(when, 11, "muted"), *cell(commit, 7, "info")] if width >= 70 else number

    def _heading(self, width: int) -> Line:
        chosen = self.metrics.current and self.metrics.current.name
        names = [cell(name, size, "bold" if name == chosen else "") for name, size in self._columns(width)]
        return self._ending([*self._lead(width, "row", "when", "commit"), *chain(*names)], "why", width)

    def _row(self, one: Snapshot, width: int) -> Line:
        line = self._lead(width, one.row.id, short_stamp(one.row.at), one.row.commit[:7])
        for name, size in self._columns(width):
            value, moved = one.row.cells.get(name, ""), one.moved.get(name, "same")
            mark, role = formats.MOVES[moved] if moved != "same" else ("", "warn" if value is None else "")
            line += cell(f"{shown(value)} {mark}".strip(), size, role)
        return self._ending(line, one.row.why, width)

    def _ending(self, line: Line, why: str, width: int) -> Line:
        return [*line, (why, "muted")] if width - lines.width_of(line) >= 8 else line[:-1]
