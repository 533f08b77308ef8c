"""What was spent, in all and by loop, model and day."""

from collections.abc import Iterator

from cockpit.operator.views.spend import Spend, Total
from cockpit.ui.drawing import formats, lines
from cockpit.ui.drawing.lines import Paragraph, prose


def report(spend: Spend) -> list[Paragraph]:
    if not spend.total.runs:
        return prose("No agent has run yet.", "muted")
    facts = [(spend.total.money, "in all"), (str(spend.convergent_changes), "changes that moved the product")]
    if spend.convergent_changes:
        each = formats.known_cost(spend.cost_per_change, spend.total.unknown_runs, spend.total.estimated)
        facts.append((each, "a change"))
    if spend.moved_nothing is not None:
        facts.append((f"{spend.moved_nothing:.0%}", "of it moved nothing"))
    paragraphs = [Paragraph([(f"{figure:>7} ", "bold"), (words, "muted")], 8) for figure, words in facts]
    days = {day[5:]: total for day, total in sorted(spend.by_day.items(), reverse=True)}
    for title, totals in (("By loop", spend.by_loop), ("By model", spend.by_model), ("By day", days)):
        paragraphs += [lines.BLANK, lines.heading(title), *_shares(totals)]
    return paragraphs


def _shares(totals: dict[str, Total]) -> Iterator[Paragraph]:
    most = max(total.cost or 0 for total in totals.values()) or 1
    for name, total in totals.items():
        bar = formats.bar((total.cost or 0) / most, 6, "accent")
        yield Paragraph([*bar, (f" {formats.spent(total):>7} ", ""), (name, "muted")], 15)
