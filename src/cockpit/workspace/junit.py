"""JUnit reports, as test runners write them."""

from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from cockpit.model import limits
from cockpit.model.errors import BadInput
from cockpit.model.evidence import TestStatus
from cockpit.workspace import untrusted
from cockpit.workspace.worktree import Worktree

DEEPEST = 10  # suites in a test's name


def clear(tree: Worktree, name: str) -> None:
    """A report that was committed, or left by an earlier run, must not pass for this one's."""
    path = tree.path / name
    if path.parent.resolve().is_relative_to(tree.path) and (path.is_symlink() or path.is_file()):
        path.unlink()


def read(tree: Worktree, name: str) -> dict[str, TestStatus] | None:
    try:
        root = ElementTree.fromstring(untrusted.read(tree.path, name, limits.REPORT) or b"")
    except (ElementTree.ParseError, BadInput, ValueError, LookupError):
        return None
    tests: dict[str, TestStatus] = {}
    for suites, case in _cases(root):
        # Node calls every class "test", and tells tests apart only by the suites around them.
        around = suites if case.get("classname") == "test" else []
        parts = filter(None, (case.get("file"), case.get("classname"), *around, case.get("name")))
        test = "::".join(parts).replace(f"{tree.path}/", "")
        # Runners repeat names; the worst result among them counts.
        tests[test] = max(_status(case), tests.get(test, "pass"), key=("pass", "skip", "fail").index)
    return tests


def _cases(root: Element) -> Iterator[tuple[list[str], Element]]:
    """Each test, with the names of the suites nearest to it."""
    waiting: list[tuple[list[str], Element]] = [([], root)]
    while waiting:
        suites, element = waiting.pop()
        if element.tag == "testcase":
            yield suites, element
        elif element.tag == "testsuite":
            suites = [*suites[-DEEPEST:], element.get("name", "")]
        waiting += [(suites, child) for child in reversed(element)]


def _status(case: Element) -> TestStatus:
    marks = {child.tag for child in case}
    if marks & {"failure", "error"}:
        return "fail"
    return "skip" if "skipped" in marks or case.get("status") in ("disabled", "notrun") else "pass"
