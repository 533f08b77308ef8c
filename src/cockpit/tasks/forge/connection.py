"""A client for GitHub whose rate limit and login trouble outlast the fire."""

from collections.abc import Iterator
from contextlib import contextmanager

from cockpit.model.forge import Quiet, RemoteError
from cockpit.tasks.forge import waits
from cockpit.workspace.github import address
from cockpit.workspace.github.client import Client, NoLogin
from cockpit.workspace.workspace import Workspace


@contextmanager
def connect(ws: Workspace) -> Iterator[Client]:
    found = address.find(ws)
    if found is None:
        raise RemoteError(f"`{ws.config.remote}` is not on GitHub")
    before = ws.ledger.fact("github-quiet", Quiet) or Quiet()
    github = Client(ws, found, Quiet(before.until, before.strikes))
    try:
        yield github
    finally:
        if github.quiet != before:
            ws.ledger.remember("github-quiet", github.quiet)
        if isinstance(github.login, NoLogin) and address.is_needed(ws):
            waits.block(ws, "github-login", "cockpit cannot log in to GitHub", str(github.login))
        elif github.login is True:
            waits.unblock(ws, "github-login")
