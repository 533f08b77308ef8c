"""Calls GitHub through `gh api`, turns its failures into errors, and keeps to its rate limits."""

import os
import re
import time
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from cockpit.forge.github.address import Address
from cockpit.forge.records import RemoteError
from cockpit.model.clock import short_stamp
from cockpit.model.text import one_line
from cockpit.workspace import unboxed
from cockpit.workspace.workspace import Workspace

T = TypeVar("T")

TIMEOUT = 30.0
PAGES = 50  # The most pages that are fetched of one list, at 100 items a page.
LONGEST_LIMIT = 2 * 3600.0  # The longest rate limit obeyed. Real ones last an hour; more is a clock error.
# The API version is pinned, because later versions do not report the commit that merging a pull request made.
_HEADERS = ("Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28")
_NO_LOGIN = 4  # gh exits with this status when it is logged out.
_UNSET = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_REPO")
_SET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}


class NoLogin(RemoteError):
    """gh is missing or logged out, or its token has expired."""


class RateLimit(msgspec.Struct):
    until: float = 0  # GitHub has asked not to be called before this time.
    strikes: int = 0  # The number of requests in a row that hit the rate limit.


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class Client:
    """Any thread may use a client. An API path is relative to the repository unless it starts with `/`."""

    def __init__(self, ws: Workspace, address: Address, rate_limit: RateLimit) -> None:
        self.ws, self.address, self.rate_limit = ws, address, rate_limit
        self.deadline: float | None = None  # All requests must end by this time on the monotonic clock.
        self.login: bool | NoLogin = False  # True once GitHub accepts the login; the error if it fails.

    def get(self, path: str, kind: type[T]) -> T:
        return self.send("GET", path, None, kind)

    def send(self, method: str, path: str, fields: dict[str, Any] | None, kind: type[T]) -> T:
        return _read(self.request(method, path, fields).body, kind)

    def every(self, path: str, kind: type[T], under: str | None = None) -> list[T]:
        """Returns the items of all pages. It raises if it cannot, since a partial list could hide a failed check."""
        found: list[T] = []
        path = f"{path}{'&' if '?' in path else '?'}per_page=100"
        for _ in range(PAGES):
            reply = self.request("GET", path)
            body = bytes(_read(reply.body, dict[str, msgspec.Raw]).get(under, b"")) if under else reply.body
            found += [_read(bytes(item), kind) for item in _read(body, list[msgspec.Raw])]
            following = re.search(r'<[^>?]*\?([^>]*)>; rel="next"', reply.headers.get("link", ""))
            if following is None:
                return found
            # Only the link's query is used, so that the token is never sent to another host.
            path = f"{path.partition('?')[0]}?{following[1]}"
        raise RemoteError(f"GitHub lists over {PAGES * 100:,} items at {path.partition('?')[0]}")

    def request(self, method: str, path: str, fields: dict[str, Any] | None = None) -> Reply:
        if 0 < self.rate_limit.until - self.ws.clock() <= LONGEST_LIMIT:
            raise self._limited()
        reply = self._call(method, path, fields)
        if reply.status < 300:
            self.login, self.rate_limit.strikes = True, 0
            return reply
        said = self._said(_message(reply.body))
        if reply.status == 401:
            raise self._no_login(f"GitHub does not accept gh's login ({said})")
        if wait := self._asked_to_wait(reply, said):
            self.rate_limit.until = self.ws.clock() + min(wait, LONGEST_LIMIT)
            self.rate_limit.strikes += 1
            raise self._limited()
        message = f"GitHub answered {reply.status}: {said}"
        raise RemoteError(message, answered=reply.status < 500, status=reply.status)

    def _call(self, method: str, path: str, fields: dict[str, Any] | None) -> Reply:
        endpoint = path[1:] if path.startswith("/") else f"repos/{self.address.repository}/{path}".rstrip("/")
        argv = ["gh", "api", "--hostname", self.address.host, "--include", "--method", method]
        argv += [f"--header={header}" for header in _HEADERS]
        argv += ["--input", "-", endpoint] if fields else [endpoint]
        env = {name: value for name, value in os.environ.items() if name not in _UNSET} | _SET
        timeout = TIMEOUT if self.deadline is None else max(self.deadline - time.monotonic(), 0.01)
        request_body = self.ws.redactor.encode(fields) if fields else b""
        try:
            done = unboxed.run(argv, Path("/"), env, timeout, request_body)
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
        return 60.0 * 2.0 ** min(self.rate_limit.strikes, 6) if limited else None

    def _limited(self) -> RemoteError:
        until = self.rate_limit.until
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
        reply = _read(body, dict[str, Any])
    except RemoteError:
        return "no reason given"
    details = [one.get("message") if isinstance(one, dict) else one for one in reply.get("errors") or []]
    return ": ".join(str(part) for part in (reply.get("message"), *details) if part)
