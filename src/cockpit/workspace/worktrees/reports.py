"""Finds the files that a check's `junit` names. It may be a file, a glob or a folder."""

import glob
import re
from collections.abc import Iterator

from cockpit.rules.paths import matches
from cockpit.workspace.worktrees.worktree import Worktree

_NOT_SEARCHED = ("node_modules", ".git", ".venv")
_BEGINS_A_REPORT = re.compile(rb"<(\w+:)?test(suites?|case)[\s>/]")
_BEGINNING = 8192  # bytes


def named(tree: Worktree, name: str) -> list[str]:
    """Returns the file `name`, or else the reports that match it or lie in it.

    Other files are passed over, since runners put their own summaries beside the reports, and a glob may be wide.
    """
    is_literal = tree.box.find(tree.path, glob.escape(name)) == [name] or not glob.has_magic(name)
    if is_literal and not tree.box.find(tree.path, f"{glob.escape(name)}/"):
        return [name]
    found: set[str] = set()
    for path in _matching(tree, "", [part for part in name.split("/") if part not in ("", ".")]):
        found.update(_matching(tree, path, ["**", "*.xml"]) if path.endswith("/") else [path])
    return sorted(path for path in found if _is_report(tree, path))


def of_all_checks(tree: Worktree) -> list[str]:
    """Returns the paths that checks have written as reports, and that are therefore nobody's work."""
    return [path for name in tree.reports for path in named(tree, name)]


def may_be_one(tree: Worktree, path: str) -> bool:
    """Tells by the path alone, which spares a search of the worktree."""
    return path in tree.reports or matches([f"/{name.removeprefix('./')}" for name in tree.reports], path)


def _matching(tree: Worktree, folder: str, parts: list[str]) -> Iterator[str]:
    """Yields what matches a glob's parts. Python's own `**` would follow links, out of the box or in a circle."""
    if not parts:
        yield folder
        return
    first, *rest = parts
    if first == "**":
        yield from _matching(tree, folder, rest)
    for path in tree.box.find(tree.path, glob.escape(folder) + first.replace("**", "*")):
        if first != "**" and not rest:
            yield path
        elif path.endswith("/") and first != "**":
            yield from _matching(tree, path, rest)
        elif path.endswith("/") and path.split("/")[-2] not in _NOT_SEARCHED:
            yield from _matching(tree, path, parts)


def _is_report(tree: Worktree, path: str) -> bool:
    with tree.box.open(tree.path, path) as file:
        # Without its zero bytes, UTF-16 reads as ASCII does.
        return bool(file and _BEGINS_A_REPORT.search(file.read(_BEGINNING).replace(b"\0", b"")))
