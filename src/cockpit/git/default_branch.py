"""Works out which branch is the trunk when none is recorded. Being checked out does not make a branch the trunk."""

import re
from contextlib import suppress

from cockpit.config.reading import decode, from_toml
from cockpit.config.schema import CONFIG_FILE, Config
from cockpit.git.commands import Git
from cockpit.model.errors import BadInput

USUAL = ("main", "master")


class TrunkUnknown(BadInput):
    """Only the operator can say which branch is the trunk."""


def find(git: Git, former: str | None) -> str:
    """Returns the trunk's name. `former` is the recorded trunk, if there is one whose branch no longer exists."""
    branches = git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/").splitlines()
    current = next((branch for branch in git.checkouts().values() if branch), None)
    if not branches:
        if current is None:
            raise BadInput("there is no branch; create the one that work should land on")
        raise BadInput(f"`{current}` has no commits yet; make a first commit")
    if former and (renamed := _renamed(git, former, branches)):
        return renamed
    if current and (named := _named_on(git, current)) in branches:
        return named
    expected = _default_of_remote(git)
    if expected in branches:
        return expected
    if expected and (renamed := _renamed(git, expected, branches)):
        return renamed
    less_usual = ("trunk", git.settings.get("init.defaultbranch"))
    usual = [name for name in USUAL if name in branches] or [name for name in branches if name in less_usual]
    if len(usual) == 1:
        return usual[0]
    if current in usual:
        return current
    # If the expected trunk is missing, the only branch left may well be a feature branch, so it is not chosen.
    missing = former or expected
    if len(branches) == 1 and missing is None:
        return branches[0]
    trouble = f"`{missing}` is no branch here" if missing else "this repository has no default branch"
    raise TrunkUnknown(
        f"{trouble}, so cockpit cannot tell where work should land; "
        f'commit `trunk = "NAME"` to {CONFIG_FILE}, or start with `cockpit init --trunk NAME`'
    )


def _named_on(git: Git, branch: str) -> str | None:
    with suppress(BadInput):  # A side branch may hold a broken draft of the config.
        data = git.read(f"refs/heads/{branch}", CONFIG_FILE) or b""
        return from_toml(decode(data, CONFIG_FILE), Config, CONFIG_FILE).trunk
    return None


def _default_of_remote(git: Git) -> str | None:
    """Returns the remote's default branch as git recorded it at the clone, without asking the remote."""
    rows = git("for-each-ref", "--format=%(refname:lstrip=2) %(symref:lstrip=3)", "refs/remotes/*/HEAD")
    defaults = {row.split()[0]: row.split()[1] for row in rows.splitlines() if len(row.split()) == 2}
    if len(set(defaults.values())) == 1:
        return next(iter(defaults.values()))
    return defaults.get("origin/HEAD")


def _renamed(git: Git, former: str, branches: list[str]) -> str | None:
    """Returns the branch that was once called `former`. git notes a rename in the branch's reflog."""
    log = git.maybe("log", "--walk-reflogs", "--no-show-signature", "--format=%gD %gs", "--branches") or ""
    entry = rf"(?m)^(?:refs/heads/)?(\S+)@\{{.*?\}} Branch: renamed refs/heads/{re.escape(former)} to "
    found = set(re.findall(entry, log)) & set(branches)
    return found.pop() if len(found) == 1 else None
