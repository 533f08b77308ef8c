"""Makes a GitHub client, saves its rate limit for later fires, and tells the operator if its login fails."""

from collections.abc import Iterator
from contextlib import contextmanager

from cockpit.forge import waits
from cockpit.forge.github import address
from cockpit.forge.github.client import Client, NoLogin, RateLimit
from cockpit.forge.records import RemoteError
from cockpit.ledger.facts import Fact
from cockpit.workspace.workspace import Workspace

_RATE_LIMIT = Fact("github-quiet", RateLimit)


@contextmanager
def connect(ws: Workspace) -> Iterator[Client]:
    found = address.find(ws)
    if found is None:
        raise RemoteError(f"`{ws.config.remote}` is not on GitHub")
    before = _RATE_LIMIT.get(ws.ledger) or RateLimit()
    github = Client(ws, found, RateLimit(before.until, before.strikes))
    try:
        yield github
    finally:
        if github.rate_limit != before:
            _RATE_LIMIT.set(ws.ledger, github.rate_limit)
        if isinstance(github.login, NoLogin) and address.is_needed(ws):
            waits.block(ws, "github-login", "cockpit cannot log in to GitHub", str(github.login))
        elif github.login is True:
            waits.unblock(ws, "github-login")
