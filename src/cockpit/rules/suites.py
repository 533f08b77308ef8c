"""Judges a check's run against the trunk's, test by test where there is a report."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from cockpit.model.evidence import Result, TestStatus
from cockpit.model.text import count

SHOWN = 20

_SOME_PASSED = re.compile(
    r"\b[1-9]\d* (passed|passing)|\bpass [1-9]|^ok\s+\S+\s+\S+$|^--- PASS", re.MULTILINE
)
_NONE_RAN = re.compile(
    r"(?i)no tests? (ran|found|to run|files?)|\b(ran|running|collected) 0 (tests|items)|\b0 (passing|passed)"
    r"|\b(tests|pass) 0\b|\d+ (skipped|deselected|xfailed)"
)
_ENDED_EARLY = re.compile(r"^!+ (stopping after \d+ failures|Interrupted: \d+ error)", re.MULTILINE)
_FAILS_FAST = re.compile(r"\s--?(bail|fail-?fast)\b")


def judge(now: Result, before: Result | None, unlocked: Sequence[str] = ()) -> Result:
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
        test for test in passed_before if now.tests.get(test, "skip") == "skip" and not _in(test, unlocked)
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


def cut_short(command: str, report: str, output: str) -> bool:
    """Whether a failing test keeps others from running."""
    goes_on = "&&" in command.partition(report)[2]
    return bool(goes_on or _FAILS_FAST.search(command) or _ENDED_EARLY.search(output))


def judge_step(now: Result, before: Result) -> Result:
    """A test that was red has to pass. To be skipped is not enough."""
    red = [test for test, status in (before.tests or {}).items() if status == "fail"]
    skipped = [test for test in red if (now.tests or {}).get(test) == "skip"]
    judged = replace(now, tests=None, was=before.status)
    if skipped and now.status == "pass":
        return replace(judged, status="fail", detail=_listed("skipped test", skipped))
    return judged


def ran_a_test(tests: dict[str, TestStatus] | None, output: str) -> bool:
    if tests is not None:
        return "pass" in tests.values()
    if unittest := re.search(
        r"^Ran (\d+) tests?.*?^OK(?: \(.*?skipped=(\d+))?", output, re.MULTILINE | re.DOTALL
    ):
        return int(unittest[1]) > int(unittest[2] or 0)
    if re.search("^=== RUN ", output, re.MULTILINE):  # Go says `ok` of a package whose tests all skip
        return "--- PASS" in output
    return bool(_SOME_PASSED.search(output)) or not _NONE_RAN.search(output)


def _ending(result: Result) -> str:
    return result.detail.partition("\n")[0]


def _failures(tests: dict[str, TestStatus] | None) -> int:
    return sum(status == "fail" for status in (tests or {}).values())


def _in(test: str, files: Sequence[str]) -> bool:
    """Reports name a test's file in many ways: all hold its stem, after none, some or all of its folders."""
    place = test.rpartition("::")[0] or test
    for path in files:
        folder, _, name = path.rpartition("/")
        stem = re.escape(name.partition(".")[0])
        if stem and (named := re.search(rf"(?<![\w./-])([\w./-]*[./])?{stem}(?![\w-])", place)):
            given, real = (re.findall(r"[\w-]+", text)[::-1] for text in (named[1] or "", folder))
            if all(one == other for one, other in zip(given, real, strict=False)):
                return True
    return False


def _listed(noun: str, tests: list[str]) -> str:
    more = f" and {len(tests) - SHOWN} more" if len(tests) > SHOWN else ""
    return f"{count(len(tests), noun)}: {', '.join(tests[:SHOWN])}{more}\n" if tests else ""
