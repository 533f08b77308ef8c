"""Settles the conflicts in which both sides only added lines at one spot, by keeping both."""

import re
import tempfile
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from cockpit.git.commands import Entry, Git
from cockpit.model.records import Work
from cockpit.rules.paths import is_changelog

_MARKERS = 40  # Longer than git's usual seven, which is also how reStructuredText underlines a short title.
_BOTH_ADDED = re.compile(
    rb"(?ms)^<{40} [^\n]*\n((?:(?!^\|{40} ).)*)^\|{40} [^\n]*\n={40}\r?\n(.*?)^>{40} [^\n]*\n"
)
# An addition to a changelog is its entries, then empty lines, and then whatever begins with a further heading.
_ADDITION = re.compile(rb"\A((?:(?:\r?\n)*[-*+ \t].*\n)*)((?:\r?\n)*)")
_MARKER = re.compile(rb"(?m)^<{7} ")


def rebased(
    git: Git, work: Work, onto: str, may_join: Callable[[str], bool] = is_changelog
) -> tuple[str, list[str]]:
    """Does as `Git.rebased`, but keeps both sides' additions in the files for which `may_join` is true."""
    tree, conflicts = git.rebased(work, onto)
    joined = {
        path: data for path in filter(may_join, conflicts) if (data := _both_additions(git, work, onto, path))
    }
    if joined:
        entries = git.entries(onto, *joined)
        tree = git.overlaid(
            tree, {path: Entry(entries[path].mode, git.store(data)) for path, data in joined.items()}
        )
    return tree, [path for path in conflicts if path not in joined]


def _both_additions(git: Git, work: Work, onto: str, path: str) -> bytes | None:
    """Returns the conflicted file with the lines that each side added, or None if a side did more than add."""
    ours, base, theirs = (git.read(commit, path) for commit in (onto, work.base, work.commit))
    if ours is None or theirs is None or (base is None and not is_changelog(path)):
        return None
    with tempfile.TemporaryDirectory(prefix="cockpit-") as folder:
        files = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for file, data in zip(files, (ours, base or b"", theirs), strict=True):
            # Without this, adding after a last line that has no newline would count as changing that line.
            file.write_bytes(data + b"\n" if data and not data.endswith(b"\n") else data)
        # With --diff3, git does not merge the identical last lines of two additions, so each stays complete.
        marked = git.call(
            "merge-file", "--stdout", "--diff3", f"--marker-size={_MARKERS}", *map(str, files)
        ).stdout

    join = _entries_joined if is_changelog(path) else bytes.__add__
    merged = _BOTH_ADDED.sub(lambda conflict: join(conflict[1], conflict[2]), marked)
    return None if b"<" * _MARKERS in merged else merged


def _entries_joined(first: bytes, second: bytes) -> bytes:
    """Joins two additions to a changelog so that each entry stays under its own heading.

    If both begin with the same heading, such as "Unreleased", it stands once.
    """
    pairs = zip(first.splitlines(keepends=True), second.splitlines(keepends=True), strict=False)
    heading = b"".join(line for line, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    ours, theirs = (_ADDITION.split(side.removeprefix(heading), maxsplit=1) for side in (first, second))
    (_, our_entries, our_gap, our_rest), (_, their_entries, their_gap, their_rest) = ours, theirs
    return b"".join([heading, our_entries, their_entries, our_gap or their_gap, our_rest, their_rest])


def without_markers(git: Git, tree: str, conflicts: list[str]) -> list[str]:
    """Returns the conflicted paths for which git just kept one side, as it does for a binary or a deleted file."""
    return [path for path in conflicts if not _MARKER.search(git.read(tree, path) or b"")]
