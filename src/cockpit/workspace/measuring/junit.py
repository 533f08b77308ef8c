"""Reads the JUnit reports that test runners write."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from cockpit.model import limits
from cockpit.model.errors import BadInput
from cockpit.model.evidence import TestStatus
from cockpit.workspace.worktrees import reports
from cockpit.workspace.worktrees.worktree import Worktree

DEEPEST = 10  # the most levels of outer suites that a test's id names
_ANY_SUITE = ("pytest", "nosetests", "Mocha Tests", "Root Suite", "undefined", "(empty)")
# Matches the control characters that XML forbids. Runners copy them into reports with a test's coloured output.
_NOT_XML = re.compile(
    rb"(?i)[\x01-\x08\x0b\x0c\x0e-\x1f]|(?<=[^\x00]{2})\x00|&#(x0*(1?[0-8bcef]|1[9ad])|0*([0-8]|1[124-9]|2\d|3[01]));"
)


def clear(tree: Worktree, name: str) -> None:
    """Removes reports that were committed or left by an earlier test run, so that they are not taken for new ones."""
    for path in reports.named(tree, name):
        tree.box.remove(tree.path, path)


class Unreadable(Exception):
    """There is a report, but nothing can be concluded from it."""


def read(tree: Worktree, name: str) -> dict[str, TestStatus] | None:
    """Returns the status of each test, or None if no report was written."""
    found, is_written = defaultdict(list), False
    for path in reports.named(tree, name):
        if (root := _parsed(tree, path)) is None:
            continue
        is_written = True
        for suites, case in _cases(root):
            test = _name(suites, case).replace(f"{tree.policy.inside(tree.path)}/", "")
            # Tests that share an id are numbered by their modules' reports, and then in the order of their suites'
            # first tests, since file order varies.
            first_beside_it = next(suites[-1].iter("testcase")).get("name", "") if suites else ""
            found[test].append(((posixpath.dirname(path), first_beside_it), _status(case)))
    if not is_written:
        return None
    return {
        test if number == 1 else f"{test} ({number})": status
        for test, namesakes in found.items()
        for number, (_, status) in enumerate(sorted(namesakes), 1)
    }


def _parsed(tree: Worktree, name: str) -> Element | None:
    try:
        data = tree.box.get(tree.path, name, limits.REPORT)
        if not data:
            return None
        root = ElementTree.fromstring(_NOT_XML.sub(b"", data))
    except (ElementTree.ParseError, BadInput, ValueError, LookupError) as error:
        raise Unreadable(f"the report {name} cannot be read: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # drops the XML namespace
    if next(root.iter("testcase"), None) is None:
        if root.tag not in ("testsuites", "testsuite"):
            raise Unreadable(f"{name} is no JUnit report: it begins with <{root.tag}>")
        if root.get("tests", "0") != "0":
            raise Unreadable(f"{name} counts {root.get('tests')} tests, but holds no <testcase>")
    return root


def _cases(root: Element) -> Iterator[tuple[list[Element], Element]]:
    """Yields `(suites, case)` for each test, where `suites` are those that enclose it, the innermost last."""
    waiting: list[tuple[list[Element], Element]] = [([], root)]
    while waiting:
        suites, element = waiting.pop()
        if element.tag == "testcase":
            yield suites, element
        elif element.tag == "testsuite":
            suites = [*suites[-DEEPEST:], element]
        waiting += [(suites, child) for child in reversed(element)]


def _name(suites: list[Element], case: Element) -> str:
    """Returns a test's id, made of its file, class, suites and name. Generic or redundant suite names are left out."""
    files = [element.get("file") or element.get("filepath") for element in (case, *reversed(suites))]
    file, classname = next(filter(None, files), ""), case.get("classname", "")
    names = [suite.get("name", "") for suite in suites]
    around = [name for name in names if name not in (*_ANY_SUITE, file) and not _repeats(name, classname)]
    # A suite name that is a path goes near the front, where the code in `rules/` looks for a test's file.
    paths, others = [name for name in around if "/" in name], [name for name in around if "/" not in name]
    return "::".join(filter(None, (file, *paths, classname, *others, case.get("name"))))


def _repeats(suite: str, classname: str) -> bool:
    return classname not in ("", "test") and (
        classname.startswith(suite) or suite.startswith(f"{classname}-")
    )


def _status(case: Element) -> TestStatus:
    marks = {child.tag for child in case}
    if marks & {"failure", "error"}:
        return "fail"
    return "skip" if "skipped" in marks or case.get("status") in ("disabled", "notrun") else "pass"
