"""Judges a check's or a step's run against the trunk's, test by test where there is a report."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cockpit.model.evidence import Change, Result, TestStatus
from cockpit.model.text import count
from cockpit.rules import runners

SHOWN = 20


def judge(now: Result, before: Result | None, unlocked: Sequence[Change] = ()) -> Result:
    """`unlocked` are the changed test files that the contract unlocks; their tests may go."""
    judged = replace(now, tests=None, was=before.status if before else None)
    if before is None or before.tests is None or now.status == "unknown":
        return judged
    if now.tests is None:
        detail = now.detail + ", though it does on the trunk" * (now.status == "pass")
        return replace(judged, status="fail", was="pass", detail=detail)
    failing = [test for test, status in now.tests.items() if status == "fail"]
    old = [test for test in failing if before.tests.get(test) == "fail"]
    new = [test for test in failing if before.tests.get(test) != "fail"]
    passed_before = [test for test, status in before.tests.items() if status == "pass"]
    lost = [
        test
        for test in passed_before
        if now.tests.get(test, "skip") == "skip" and not any(runners.is_in(test, file) for file in unlocked)
    ]
    if new or lost:
        broke = lost or any(before.tests.get(test) == "pass" for test in new)
        listing = _listed("new failure", new) + _listed("vanished or skipped test", lost)
        return replace(judged, status="fail", was="pass" if broke else None, detail=listing + now.detail)
    if now.partial:  # what did not run could be broken
        return judged
    if old and len(old) == _failures(before.tests) and _ending(now) != _ending(before):
        detail = (
            f"{_ending(now)}, where the same old failures give {_ending(before)} on the trunk\n{now.detail}"
        )
        return replace(judged, status="fail", was="pass", detail=detail)
    if old:
        return replace(judged, status="pass", detail=_listed("old failure", old).rstrip())
    return judged


def merged(first: Result, again: Result) -> Result:
    """Two runs of a red check: a test fails only if it failed in both."""
    tests = again.tests
    if first.tests is not None and again.tests is not None:
        passed: dict[str, TestStatus] = {test: "pass" for test, was in first.tests.items() if was == "pass"}
        tests = {**again.tests, **passed}
    each_passed_once = not again.partial and _failures(again.tests) and not _failures(tests)
    status = "pass" if each_passed_once else again.status
    flaky = status == "pass" or _failures(tests) < _failures(first.tests)
    return replace(again, status=status, tests=tests, flaky=flaky)


def holds_up_builds(result: Result) -> bool:
    """Red on the trunk, with no report that could tell old failures from new ones."""
    return result.status == "fail" and (result.partial or not _failures(result.tests))


def judge_step(now: Result, before: Result, on_trunk: Mapping[str, TestStatus]) -> Result:
    """A step's tests have to pass. To be skipped or left out is not enough."""
    tests, earlier = now.tests or {}, before.tests or {}
    lost = [
        test
        for test in tests
        if tests[test] == "skip" and "skip" not in (earlier.get(test), on_trunk.get(test))
    ]
    # A file that did not load is reported as one red test, which rightly vanishes.
    loaded = {runners.place_of(test) for test in earlier if test in tests}
    gone = [
        test
        for test in earlier
        if earlier[test] == "fail" and test not in tests and runners.place_of(test) in loaded
    ]
    lost += [test for test in gone if runners.is_plain(test)]
    judged = replace(now, tests=None, was=before.status)
    if lost and now.status == "pass":
        return replace(judged, status="fail", detail=_listed("vanished or skipped test", lost))
    return judged


def telling(tests: Mapping[str, TestStatus] | None) -> dict[str, TestStatus] | None:
    """What `judge_step` needs of a report, which may be of a whole suite."""
    places = {runners.place_of(test) for test, status in (tests or {}).items() if status != "pass"}
    return {
        test: status for test, status in (tests or {}).items() if runners.place_of(test) in places
    } or None


def _ending(result: Result) -> str:
    return result.detail.partition("\n")[0]


def _failures(tests: dict[str, TestStatus] | None) -> int:
    return sum(status == "fail" for status in (tests or {}).values())


def _listed(noun: str, tests: list[str]) -> str:
    more = f" and {len(tests) - SHOWN} more" if len(tests) > SHOWN else ""
    return f"{count(len(tests), noun)}: {', '.join(tests[:SHOWN])}{more}\n" if tests else ""
