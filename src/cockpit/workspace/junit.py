"""JUnit reports, as test runners write them."""

from xml.etree import ElementTree

from cockpit.model import limits
from cockpit.model.errors import BadInput
from cockpit.model.evidence import TestStatus
from cockpit.workspace import untrusted
from cockpit.workspace.worktree import Worktree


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
    for case in root.iter("testcase"):
        parts = filter(None, (case.get("file"), case.get("classname"), case.get("name")))
        test = "::".join(parts).replace(f"{tree.path}/", "")
        marks = {child.tag for child in case}
        status: TestStatus = (
            "fail" if marks & {"failure", "error"} else "skip" if "skipped" in marks else "pass"
        )
        # Runners repeat names; one failure among them is a failure.
        tests[test] = "fail" if tests.get(test) == "fail" else status
    return tests
