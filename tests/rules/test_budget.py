import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit.model.spend import BUDGETS, Caps, Spent
from cockpit.rules import budget

CAPS = Caps(turns=10, tokens=1000, seconds=60, cost=0.3, side_effects=5)


@pytest.mark.parametrize("name", BUDGETS)
def test_exactly_the_allowance_is_within_it(name):
    cap = getattr(CAPS, name)
    assert budget.exceeded(Spent(**{name: cap}), CAPS) is None
    assert budget.exceeded(Spent(**{name: cap + 1}), CAPS) == name
    assert budget.stop(name, Spent(**{name: cap}), CAPS).budget == name


@pytest.mark.parametrize("name", BUDGETS)
def test_the_warning_comes_at_four_fifths(name):
    cap = getattr(CAPS, name)
    assert budget.warning(Spent(**{name: cap * 0.79}), CAPS, {}) is None
    assert "most of this run's budget" in budget.warning(Spent(**{name: cap * 0.8}), CAPS, {})


def test_a_run_that_may_change_nothing_is_not_warned_of_it():
    assert budget.warning(Spent(), Caps(10, 1000, 60, 1, side_effects=0), {}) is None


def test_rounding_does_not_cost_a_request():
    assert budget.no_room(Spent(cost=0.1 + 0.1, largest_cost=0.1), CAPS) is None
    assert budget.no_room(Spent(cost=0.21, largest_cost=0.1), CAPS) == "cost"


def test_most_of_a_request_is_no_room():
    spent = Spent(tokens=500, cost=0.5, largest_tokens=100, largest_cost=0.1)
    caps = [Caps(9, tokens, 9, cost, 9) for tokens, cost in [(600, 0.6), (599, 0.6), (600, 0.59)]]
    assert [budget.no_room(spent, each) for each in caps] == [None, "tokens", "cost"]


def test_an_unknown_cost_leaves_the_other_limits_in_force():
    assert budget.no_room(Spent(cost=None, tokens=600, largest_tokens=500), CAPS) == "tokens"


@given(st.lists(st.integers(1, 1000), min_size=1))
def test_requests_that_do_not_grow_never_overdraw(sizes):
    spent = Spent()
    for size in sorted(sizes, reverse=True):
        if budget.no_room(spent, CAPS):
            break
        spent.turns += 1
        spent.tokens += size
        spent.largest_tokens = max(spent.largest_tokens, size)
    assert spent.turns
    assert budget.exceeded(spent, CAPS) is None


def test_the_warning_comes_before_the_room_for_a_request_is_gone():
    caps = Caps(10, 1000, 60, 5, 10)
    assert budget.warning(Spent(cost=3), caps, {"cost": 1.5}) and not budget.warning(Spent(cost=3), caps, {})
