"""Finds the commit that took a landed one's place after a rebase, an amend, a squash or a cherry-pick."""

import re
from collections.abc import Sequence

from cockpit.git.commands import Git
from cockpit.git.footprints import Comparer, Footprint

_LOG = ("log", "--no-show-signature", "--no-follow", "--reverse")
MOST_PATHS = 200  # No more paths than this are put on git's command line.


def successor(git: Git, comparer: Comparer, old: Footprint, old_tip: str, tip: str) -> str | None:
    """Returns the commit in the history of `tip` that replaced `old`. `old_tip` was the tip before the rewrite."""
    return _by_message(git, comparer, old, tip) or _by_files(git, comparer, old, old_tip, tip)


def with_lines(git: Git, lines: Sequence[str], revisions: str) -> dict[str, str]:
    """Returns the author date of each commit whose message holds all these lines, oldest first."""
    patterns = [f"--grep={line}" for line in lines]
    rows = git(*_LOG, "--format=%H %at", "--fixed-strings", "--all-match", *patterns, revisions, "--")
    return dict(row.split() for row in rows.splitlines())


def _by_message(git: Git, comparer: Comparer, old: Footprint, tip: str) -> str | None:
    date, _, message = git(*_LOG, "-1", "--format=%at%n%B", old.commit, "--").partition("\n")
    trailers = re.findall(r"(?m)^Cockpit-\w+: \w+$", message)
    dates = with_lines(git, trailers, f"{old.commit}..{tip}") if trailers else {}
    # A task that was built twice has two commits with the same trailers. A rewrite keeps the author's date.
    likeliest_first = sorted(dates, key=lambda commit: dates[commit] != date)
    return next((commit for commit in likeliest_first if comparer.footprint(commit).names & old.names), None)


def _by_files(git: Git, comparer: Comparer, old: Footprint, old_tip: str, tip: str) -> str | None:
    """Returns the first commit that holds over half as much of the change `old` as `old_tip` did."""
    enough = (comparer.share(old, old_tip) or 1) / 2
    paths = [edit.path for edit in old.edits[:MOST_PATHS]]
    for commit in git(*_LOG, "--format=%H", f"{old.commit}..{tip}", "--", *paths).splitlines():
        if comparer.share(old, commit) > enough:
            return commit
    return None
