"""What test runners mean by their output and by the names in their reports."""

import re

from cockpit.model.evidence import Change, TestStatus

_SOME_PASSED = re.compile(
    r"\b[1-9]\d* (passed|passing)|\bpass [1-9]|^ok\s+\S+\s+\S+$|^--- PASS", re.MULTILINE
)
_NONE_RAN = re.compile(
    r"(?i)no tests? (ran|found|to run|files?)|\b(ran|running|collected) 0 (tests|items)|\b0 (passing|passed)"
    r"|\b(tests|pass) 0\b|\d+ (skipped|deselected|xfailed)"
)
_ENDED_EARLY = re.compile(r"^!+ (stopping after \d+ failures|Interrupted: )", re.MULTILINE)
_FAILS_FAST = re.compile(r"\s--?(bail|fail-?fast)\b")
_RUNS_TESTS = re.compile(
    r"(?!.*\b(install|add)\b).*\b(pytest|jest|vitest|mocha|(npm|pnpm|yarn)( run)? test)(\s|$)"
)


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


def cut_short(command: str, report: str, output: str) -> bool:
    """Whether a failing test keeps others from running."""
    *earlier, last = command.split("&&")
    goes_on = report not in last if report in command else any(map(_RUNS_TESTS.match, earlier))
    return goes_on or bool(_FAILS_FAST.search(command) or _ENDED_EARLY.search(output))


def place_of(test: str) -> str:
    return test.rpartition("::")[0] or test


def is_in(test: str, file: Change) -> bool:
    """Where a report names no file, as Go's and Node's do, the test's own name is looked for in the lines that went."""
    name = test.rpartition("::")[2]
    word = re.escape(re.split(r"[/\[(]", name)[0])
    written = rf"""["'`]{re.escape(name)}["'`]|\b(func|fn|def|void|fun) {word}\("""
    return _names(place_of(test), file.path) or bool(re.search(written, "\n".join(file.removed)))


def _names(place: str, path: str) -> bool:
    """By its path, or as a module: its stem, after none, some or all of its folders."""
    if "/" in place:
        shorter, longer = sorted((place.partition("::")[0].removeprefix("./"), path), key=len)
        return f"/{longer}".endswith(f"/{shorter}")
    folder, _, name = path.rpartition("/")
    stem = re.escape(name.partition(".")[0])
    named = re.search(rf"(?<![\w.-])([\w.-]*\.)?{stem}(?![\w-])", place) if stem else None
    if named is None:
        return False
    given, real = (re.findall(r"[\w-]+", text)[::-1] for text in (named[1] or "", folder))
    return all(one == other for one, other in zip(given, real, strict=False))


def is_plain(test: str) -> bool:
    """Not a file that did not load, nor a case whose parameters could change its name."""
    return not re.search(r"\.\w+$|\[", test)
