"""Finds the GitHub host and repository that a workspace belongs to."""

import os
import re
from typing import NamedTuple

from cockpit.forge.records import RemoteError
from cockpit.model.text import one_line
from cockpit.workspace.workspace import Workspace

_NAME = r"\w[\w-]*/(?!\.+$)[\w.-]+"
_URL = re.compile(rf"(?:[a-z+]+://)?(?:[^/]*@)?(\w[\w.-]*)(?::\d+/|:/?|/)({_NAME}?)(?:\.git)?/?")


class Address(NamedTuple):
    host: str
    repository: str  # This has the form "owner/name".


def is_needed(ws: Workspace) -> bool:
    """Whether the config uses GitHub's API. Pushing alone does not."""
    return bool(ws.config.land == "pr" or ws.config.github.label or ws.config.github.digest_issue)


def find(ws: Workspace) -> Address | None:
    """Returns the repository's address, or None if the remote is not on GitHub and the config does not use GitHub."""
    config, usual = ws.config, os.environ.get("GH_HOST") or "github.com"
    named = config.github.repository
    if named and not re.fullmatch(_NAME, named):
        raise RemoteError(f'`github.repository` cannot be "{one_line(named, 60)}"; write "owner/name"')
    needed = is_needed(ws) or bool(named)
    # The URL is tried as it is written, and then as git's `insteadOf` expands it.
    found = parse(ws.git.maybe("config", "--get", f"remote.{config.remote}.url") or "")
    found = found or parse(ws.git.maybe("remote", "get-url", "--", config.remote) or "")
    if found and (needed or found.host in (usual, "github.com")):
        # A host without a dot is an alias from the ssh config, so the default host is used instead.
        return Address(found.host if "." in found.host else usual, named or found.repository)
    if named:
        return Address(usual, named)
    if needed:
        fix = 'set `repository = "owner/name"` under [github]'
        raise RemoteError(f"`{one_line(config.remote, 40)}` names no GitHub repository; {fix}")
    return None


def parse(url: str) -> Address | None:
    match = _URL.fullmatch(url) if ":" in url else None
    if match is None:
        return None
    host = match[1].lower()
    return Address("github.com" if re.match(r"(ssh\.|www\.)?github\.com(-|$)", host) else host, match[2])
