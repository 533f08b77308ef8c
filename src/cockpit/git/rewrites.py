"""Finds the commit that took a landed one's place after a rebase, an amend, a squash or a cherry-pick."""

import re
from collections.abc import Sequence

from cockpit.git.commands import Git
from cockpit.git.footprints import Comparer, Footprint

_LOG = ("log", "--no-show-signature", "--no-follow", "--reverse")
MOST_PATHS = 200  # named to git on one command line


def successor(git: Git, comparer: Comparer, old: Footprint, old_tip: str, tip: str) -> str | None:
    """`old_tip` is the last commit of the history in which `old` stood."""
    return _by_message(git, comparer, old, tip) or _by_files(git, comparer, old, old_tip, tip)


def with_lines(git: Git, lines: Sequence[str], revisions: str) -> dict[str, str]:
    """The commits whose message holds all these lines, oldest first, each with its author's date."""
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
    """The first commit to bring most of the change, or of what later commits had left of it."""
    enough = (comparer.share(old, old_tip) or 1) / 2
    paths = [edit.path for edit in old.edits[:MOST_PATHS]]
    for commit in git(*_LOG, "--format=%H", f"{old.commit}..{tip}", "--", *paths).splitlines():
        if comparer.share(old, commit) > enough:
            return commit
    return None
