"""Reads what GitHub asks of a commit on the trunk. It must be read, since an administrator's push may get through."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote

from cockpit.forge.github.client import Client
from cockpit.forge.github.replies import Protection, Rule
from cockpit.forge.records import RemoteError
from cockpit.workspace.workspace import Workspace

USE_PULL_REQUESTS = 'If the branch is protected, set `land = "pr"` in cockpit.toml.'
TURN_ON_SIGNING = "Give git a key that GitHub knows, and run `git config commit.gpgsign true`."
# A commit can satisfy these rules only if it was pushed to another branch first.
_AGAINST_PUSHES = {
    *("pull_request", "merge_queue", "required_status_checks"),
    *("required_deployments", "workflows", "code_scanning"),
}


class BranchRules(NamedTuple):
    forbid_pushes: bool = False
    need_signatures: bool = False


def of_the_trunk(github: Client) -> BranchRules:
    """Joins the rulesets with the branch's protection, which is GitHub's older system."""
    branch, protection = quote(github.ws.trunk, safe=""), Protection()
    rules: set[str] = set()
    with _if_visible():
        rules = {rule.type for rule in github.every(f"rules/branches/{branch}", Rule)}
    with _if_visible():
        protection = github.get(f"branches/{branch}/protection", Protection)
    wants_more = protection.required_pull_request_reviews or protection.required_status_checks
    return BranchRules(
        forbid_pushes=bool(rules & _AGAINST_PUSHES or wants_more or protection.lock_branch.enabled),
        need_signatures="required_signatures" in rules or protection.required_signatures.enabled,
    )


def no_pushes(ws: Workspace) -> str:
    return f"the rules on GitHub allow no direct push to {ws.trunk}"


def unsigned(ws: Workspace) -> str:
    return f"GitHub requires signed commits on {ws.trunk}, and git's `commit.gpgsign` is off"


@contextmanager
def _if_visible() -> Iterator[None]:
    try:
        yield
    except RemoteError as error:
        if error.status not in (403, 404):  # These mean that the branch's rules are absent or hidden from us.
            raise
