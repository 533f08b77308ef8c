"""One request at a time through `gh api`, with its failures named and its rate limits kept."""

import os
import re
import time
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from cockpit.forge.github.address import Address
from cockpit.forge.records import Quiet, RemoteError
from cockpit.model.clock import short_stamp
from cockpit.model.text import one_line
from cockpit.workspace import outside
from cockpit.workspace.workspace import Workspace

T = TypeVar("T")

TIMEOUT = 30.0
PAGES = 50  # of 100
LONGEST_QUIET = 2 * 3600.0  # GitHub's limits last an hour at most, so beyond this a clock is wrong
# Later versions no longer say which commit a merged pull request became.
_HEADERS = ("Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28")
_NO_LOGIN = 4  # gh's exit status
_UNSET = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_REPO")
_SET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}


class NoLogin(RemoteError):
    """gh is missing or logged out, or its token has expired."""


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class Client:
    """It never uses the ledger, so any thread may call it. A path without a first `/` is in the repository."""

    def __init__(self, ws: Workspace, address: Address, quiet: Quiet) -> None:
        self.ws, self.address, self.quiet = ws, address, quiet
        self.deadline: float | None = None  # on the monotonic clock, for all requests together
        self.login: bool | NoLogin = False  # True once GitHub has accepted it

    def get(self, path: str, kind: type[T]) -> T:
        return self.send("GET", path, None, kind)

    def send(self, method: str, path: str, fields: dict[str, Any] | None, kind: type[T]) -> T:
        return _read(self.request(method, path, fields).body, kind)

    def every(self, path: str, kind: type[T], under: str | None = None) -> list[T]:
        """All pages or an error, since a part of the checks or reviews would pass for the whole."""
        found: list[T] = []
        path = f"{path}{'&' if '?' in path else '?'}per_page=100"
        for _ in range(PAGES):
            reply = self.request("GET", path)
            body = bytes(_read(reply.body, dict[str, msgspec.Raw]).get(under, b"")) if under else reply.body
            found += [_read(bytes(item), kind) for item in _read(body, list[msgspec.Raw])]
            following = re.search(r'<[^>?]*\?([^>]*)>; rel="next"', reply.headers.get("link", ""))
            if following is None:
                return found
            # Only its query, so that the token stays on this host.
            path = f"{path.partition('?')[0]}?{following[1]}"
        raise RemoteError(f"GitHub lists over {PAGES * 100:,} items at {path.partition('?')[0]}")

    def request(self, method: str, path: str, fields: dict[str, Any] | None = None) -> Reply:
        if 0 < self.quiet.until - self.ws.clock() <= LONGEST_QUIET:
            raise self._limited()
        reply = self._call(method, path, fields)
        if reply.status < 300:
            self.login, self.quiet.strikes = True, 0
            return reply
        said = self._said(_message(reply.body))
        if reply.status == 401:
            raise self._no_login(f"GitHub does not accept gh's login ({said})")
        if wait := self._asked_to_wait(reply, said):
            self.quiet.until = self.ws.clock() + min(wait, LONGEST_QUIET)
            self.quiet.strikes += 1
            raise self._limited()
        raise RemoteError(
            f"GitHub answered {reply.status}: {said}", answered=reply.status < 500, status=reply.status
        )

    def _call(self, method: str, path: str, fields: dict[str, Any] | None) -> Reply:
        endpoint = path[1:] if path.startswith("/") else f"repos/{self.address.repository}/{path}".rstrip("/")
        argv = ["gh", "api", "--hostname", self.address.host, "--include", "--method", method]
        argv += [*(f"--header={header}" for header in _HEADERS), *["--input", "-"] * bool(fields), endpoint]
        env = {name: value for name, value in os.environ.items() if name not in _UNSET} | _SET
        timeout = TIMEOUT if self.deadline is None else max(self.deadline - time.monotonic(), 0.01)
        try:
            done = outside.run(argv, Path("/"), env, timeout, self.ws.redactor.encode(fields) * bool(fields))
        except FileNotFoundError:
            raise self._no_login("gh is not installed; install it") from None
        if done is None:
            raise RemoteError("GitHub did not answer in time", answered=False)
        if done.returncode == _NO_LOGIN:
            raise self._no_login("gh is not logged in")
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        status = re.match(rb"HTTP/\S+ (\d{3})", head)
        if status is None or (done.returncode and int(status[1]) < 300):
            said = self._said(done.stderr.decode(errors="replace"))
            raise RemoteError(f"GitHub cannot be reached: {said}", answered=False)
        lines = (line.partition(":") for line in head.decode(errors="replace").splitlines()[1:])
        return Reply(int(status[1]), {name.lower(): value.strip() for name, _, value in lines}, body)

    def _asked_to_wait(self, reply: Reply, said: str) -> float | None:
        after, reset = reply.headers.get("retry-after", ""), reply.headers.get("x-ratelimit-reset", "")
        if reply.status not in (403, 429):
            return None
        if after.isdecimal():
            return max(float(after), 1)
        if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(float(reset) - self.ws.clock(), 60)
        limited = reply.status == 429 or "rate limit" in said.lower()
        return 60.0 * 2.0 ** min(self.quiet.strikes, 6) if limited else None

    def _limited(self) -> RemoteError:
        until = self.quiet.until
        return RemoteError(f"GitHub's rate limit lasts until {short_stamp(until)}", until=until)

    def _no_login(self, why: str) -> NoLogin:
        self.login = NoLogin(f"{why}; run `gh auth login --hostname {self.address.host}`, or set GH_TOKEN")
        return self.login

    def _said(self, text: str) -> str:
        return one_line(self.ws.redactor.text(text), 300)


def _read(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise RemoteError(f"GitHub's answer cannot be read ({error})", answered=False) from None


def _message(body: bytes) -> str:
    try:
        reply = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError):
        return "no reason given"
    details = [one.get("message") if isinstance(one, dict) else one for one in reply.get("errors") or []]
    return ": ".join(str(part) for part in (reply.get("message"), *details) if part)
