"""Flags product code that seems to copy the cases of a held-out test which the builder was shown."""

import re

from cockpit.model.text import one_line
from cockpit.rules.paths import is_source, is_test
from cockpit.rules.review.facts import Facts

_LITERAL = re.compile(r"""(?<![\w.])(\d+\.?\d*)\b|"([^"\n]+)"|'([^'\n]+)'""")


def faults(facts: Facts) -> list[str]:
    """A line of a test counts as copied if new code has two of its literals, such as an input and its result."""
    cases = [_values(line) for text in facts.shown_tests for line in text.splitlines()]
    found = []
    for change in facts.changes:
        if cases and is_source(change.path) and not is_test(change.path):
            new = _values("\n".join(facts.new_lines(change)))
            if copied := next((case & new for case in cases if len(case & new) >= 2), None):
                values = one_line(", ".join(sorted(copied)), 80)
                fault = f"holds values from a held-out test that the builder was shown: {values}"
                found.append(f"{change.path} {fault}")
    return found


def _values(text: str) -> set[str]:
    return {"".join(forms) for forms in _LITERAL.findall(text)} - {"0", "1", "2"}
