"""A runner's summary reads the same wherever the program's other stream lands in it."""

from itertools import combinations_with_replacement

import pytest

from cockpit.model.evidence import Counts
from cockpit.rules import runners


def mixtures(writes, noise):
    """Yields the output for every way in which `noise` can arrive twice among the runner's writes."""
    for first, second in combinations_with_replacement(range(len(writes) + 1), 2):
        yield "".join([*writes[:first], noise, *writes[first:second], noise, *writes[second:]])


@pytest.mark.parametrize(
    "noise", ["None 4\n", "no newline", "7", "200 OK\n", "FAILED to connect (tries=2)\n"]
)
@pytest.mark.parametrize(
    ("ending", "counts", "ran"),
    [
        (["OK"], Counts(3, 0), True),
        (["OK", " (skipped=3)"], Counts(0, 0), False),
        (["OK", " (skipped=1, expected failures=1)"], Counts(1, 0), True),
        (["FAILED", " (failures=1, errors=1)"], Counts(1, 2), True),
    ],
    ids=["passed", "skipped", "expected", "failed"],
)
def test_unittests_summary_is_read_whatever_lands_inside_it(ending, counts, ran, noise):
    for output in mixtures(["-" * 70, "\n", "Ran 3 tests in 0.001s", "\n", "\n", *ending, "\n"], noise):
        assert runners.summary(None, output) == counts, output
        assert runners.ran_a_test(None, output) == ran, output


def test_two_summaries_that_overlap_both_count():
    output = "Ran 2 tests in 0.1s\nRan 3 tests in 0.1s\n\nOK\n\nFAILED (failures=1)\n"
    assert runners.summary(None, output) == Counts(4, 1)


@pytest.mark.parametrize(
    "output",
    [
        "Ran 3 tests in 0.001s\n",
        "OK\nRan 3 tests in 0.001s\n\n",
        "test_it[Ran 2 tests in 0.1s\\n\\nOK] PASSED\n",
    ],
    ids=["no verdict", "an earlier OK", "quoted"],
)
def test_what_only_resembles_a_summary_is_none(output):
    assert runners.summary(None, output) is None
