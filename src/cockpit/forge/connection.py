"""A client for GitHub whose rate limit and login trouble outlast the fire."""

from collections.abc import Iterator
from contextlib import contextmanager

from cockpit.forge import waits
from cockpit.forge.github import address
from cockpit.forge.github.client import Client, NoLogin
from cockpit.forge.records import Quiet, RemoteError
from cockpit.ledger.facts import Fact
from cockpit.workspace.workspace import Workspace

_QUIET = Fact("github-quiet", Quiet)


@contextmanager
def connect(ws: Workspace) -> Iterator[Client]:
    found = address.find(ws)
    if found is None:
        raise RemoteError(f"`{ws.config.remote}` is not on GitHub")
    before = _QUIET.get(ws.ledger) or Quiet()
    github = Client(ws, found, Quiet(before.until, before.strikes))
    try:
        yield github
    finally:
        if github.quiet != before:
            _QUIET.set(ws.ledger, github.quiet)
        if isinstance(github.login, NoLogin) and address.is_needed(ws):
            waits.block(ws, "github-login", "cockpit cannot log in to GitHub", str(github.login))
        elif github.login is True:
            waits.unblock(ws, "github-login")
