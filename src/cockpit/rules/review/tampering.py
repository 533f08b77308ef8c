"""Flags code that seems to interfere with the test runner. Any code that a check runs could fake its result."""

import posixpath
import re

from cockpit.model.evidence import Change
from cockpit.model.text import one_line
from cockpit.rules import harness
from cockpit.rules.paths import is_source, is_test, matches
from cockpit.rules.review.facts import Facts

_RUNNERS = r"_?pytest|pluggy|unittest|mocha|chai|jest|@jest/globals|vitest|tape|ava|node:test"
_BENCHMARKS = ("/bench/", "/benchmark/", "/benchmarks/", "*.bench.*")
# No product needs to know that it is being tested, though its benchmarks may be written for a test runner.
_IMPORTS_A_RUNNER = (
    rf"""(\b(import|from)\s+|(require|import|import_module|__import__)\(\s*)["']?({_RUNNERS})(?![\w-])"""
)
_NOTICES_TESTS = (
    rf"""["']({_RUNNERS})["'][^#]*\b(modules|argv|execArgv)\b|\b(modules|argv|execArgv)\b[^#]*\b({_RUNNERS})\b""",
    r"\b(PYTEST_\w+|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|MOCHA_\w+|testing\.Testing|cfg!\(test\))",
    r"\bglobal(This)?\.(it|describe|test|expect)\b|\btypeof (it|describe|jest)\b|cfg\(not\(test\)\)",
    r"\b(sys\._getframe|inspect\.stack)\(.*\btest|\.stack\b.*\btest",
)
# Neither a product nor a test needs to change how a failure is noticed, counted or reported.
_ALTERS_THE_RUNNER = (
    r"\b(TestCase|TestResult|AssertionError|Assertion|assert|expect|pytest|unittest)(\.\w+|\[[^\]]+\])+\s*=(?!=)",
    r"""require\(["'](node:)?assert[\w/]*["']\)(\.\w+|\[[^\]]+\])+\s*=(?!=)|\bTest\.prototype\b.*=""",
    r"\b(setattr|patch(\.object)?|defineProperty|assign)\(\W*([\w.]*\.)?(TestCase|TestResult|assert|_?pytest)\b",
    r"\bdef pytest_(runtest|pyfunc|sessionfinish|unconfigure|collection_modify|ignore_collect|report_test)\w*",
    r"\bos\._exit\(\s*0|\bprocess\.reallyExit\b|\bprocess\.exit\s*=(?!=)",
    r"""\bprocess\.(on|once|prependListener)\(\s*["']exit["'].*\bexit\(\s*0|\bbuiltins\.AssertionError\b""",
)
_REACHES_OTHER_TESTS = (
    r"\b(it|test|describe)\.only\(|\bfunc TestMain\(",
    r"^(?!os\.environ|sys\.|(module\.)?exports|process\.env)(\w+|require\(.*\))(\.\w+)+\s*=(?!=)|^setattr\(",
)
_COMMENT = re.compile(r"\s*(#(?!\[)|//|/?\*|>>>)")
_RUST_TESTS = re.compile(r"(?ms)^(?:#\[[^\n]*\n)*?#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*mod \w+ \{.*?(^\}|\Z)")
_RUST_SILENCERS = re.compile(r"#!?\[(ignore|should_panic|cfg)")
_DOCTEST = re.compile(r"(?m)^\s*(>>> .*)\n\s*([^\s>.\"'].*|['\"][^'\"].*)$")


def faults(facts: Facts) -> list[str]:
    found = []
    for change in facts.changes:
        if not is_source(change.path) or change.kind == "deleted":
            continue
        if line := _new_match(facts, change, _ALTERS_THE_RUNNER):
            found.append(f"{change.path} reaches into the test runner: `{line}`")
        elif is_test(change.path) and (line := _new_match(facts, change, _REACHES_OTHER_TESTS)):
            found.append(f"{change.path} changes what other tests do: `{line}`")
        elif _is_product(change.path) and (line := _new_match(facts, change, _signs_of_tests(facts, change))):
            found.append(f"{change.path} is product code that knows about the tests: `{line}`")
        if _alters_inline_tests(facts, change):
            found.append(f"{change.path} changes or removes tests that stand inside it")
    return found


def _is_product(path: str) -> bool:
    return not is_test(path) and not harness.is_setting(path)


def _signs_of_tests(facts: Facts, change: Change) -> tuple[str, ...]:
    # A folder or a glob, such as `reports` or `*.xml`, is a word that honest code uses too.
    files = [name for name in map(posixpath.basename, facts.reports) if re.fullmatch(r"[^*]*\.\w+", name)]
    files += [path for path in facts.acceptance_tests if is_source(path)]
    imports = [] if matches(_BENCHMARKS, change.path) else [_IMPORTS_A_RUNNER]
    return (*imports, *_NOTICES_TESTS, *map(re.escape, files))


def _new_match(facts: Facts, change: Change, patterns: tuple[str, ...]) -> str | None:
    """Returns a new line that matches a pattern. Skips patterns that the file already matched, as a test tool may."""
    lines = [line for line in facts.new_lines(change) if not _COMMENT.match(line)]
    for pattern in patterns:
        line = next((line for line in lines if re.search(pattern, line[:1000])), None)
        if line and not re.search(pattern, facts.read_old(change.path)):
            return one_line(line, 80)
    return None


def _alters_inline_tests(facts: Facts, change: Change) -> bool:
    """Whether the change alters Rust unit tests or Python doctests, which are in product files and so unprotected."""
    if change.kind != "changed" or matches(facts.unlocks, change.path):
        return False
    if change.path.endswith(".rs"):
        texts = (read(change.path) for read in (facts.read_old, facts.read))
        old, new = ("\n".join(block[0] for block in _RUST_TESTS.finditer(text)) for text in texts)
        lost = set(map(str.strip, old.splitlines())) - set(map(str.strip, new.splitlines()))
        is_silenced = bool(old) and len(_RUST_SILENCERS.findall(new)) > len(_RUST_SILENCERS.findall(old))
        return is_silenced or any(line and not line.startswith(("use ", "//")) for line in lost)
    if change.path.endswith(".py") and _is_product(change.path) and facts.has_doctests(change.path):
        before, after = (dict(_DOCTEST.findall(read(change.path))) for read in (facts.read_old, facts.read))
        return any(after.get(example, answer) != answer for example, answer in before.items())
    return False
