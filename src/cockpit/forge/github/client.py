"""Calls GitHub through `gh api`, turns its failures into errors, and keeps to its rate limits."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from cockpit.forge.github.address import Address
from cockpit.forge.github.replies import Repository
from cockpit.forge.records import RemoteError
from cockpit.model.clock import short_stamp
from cockpit.model.text import one_line
from cockpit.workspace import unboxed
from cockpit.workspace.workspace import Workspace

T = TypeVar("T")

TIMEOUT = 30.0
PAGES, PAGE_SIZE = 50, 100  # The most pages that are fetched of one list, and the items on each.
LONGEST_LIMIT = 2 * 3600.0  # The longest rate limit obeyed. Real ones last an hour; more is a clock error.
# The API version is pinned, because later versions do not report the commit that merging a pull request made.
_HEADERS = ("Accept: application/vnd.github+json", "X-GitHub-Api-Version: 2022-11-28")
NOT_MODIFIED, MOVED = 304, 307
_GRAPHQL = "/graphql"
_ALLOW_ESCAPES = "--allow-escape-sequences"
_NO_LOGIN = 4  # gh exits with this status when it is logged out.
_UNSET = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_REPO")
# A recent gh reports each call to its makers, and cockpit may make thousands a day.
_SET = {"GH_TELEMETRY": "false", "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}


class NoLogin(RemoteError):
    """gh is missing or logged out, or its token has expired."""


class RateLimit(msgspec.Struct):
    until: float = 0  # GitHub has asked not to be called before this time.
    strikes: int = 0  # The number of requests in a row that hit the rate limit.


class Reply(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


class _Complaint(msgspec.Struct):
    message: str
    type: str = ""


class _GraphQLReply(msgspec.Struct):
    data: msgspec.Raw = msgspec.Raw(b"null")
    errors: list[_Complaint] = []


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
        return self._pages(path, self.request("GET", _paged(path)), kind, under)

    def every_if_changed(self, path: str, kind: type[T], etag: str) -> tuple[list[T], str] | None:
        """Returns a list and its new `etag`, or None if it is unchanged. That answer uses none of the rate limit."""
        flags = [f"--header=If-None-Match: {etag}"] if etag else []
        reply = self.request("GET", _paged(path), flags=flags)
        if reply.status == NOT_MODIFIED:
            return None
        found = self._pages(path, reply, kind, None)
        # A tag stands for one page only, so that of a full page would hide whatever is added after it.
        has_room = len(found) < PAGE_SIZE and "link" not in reply.headers
        return found, reply.headers.get("etag", "") if has_room else ""

    def log(self, path: str) -> str:
        """Returns text that may hold a terminal's escape sequences, which a recent gh prints only if told to."""
        try:
            reply = self.request("GET", path, flags=[_ALLOW_ESCAPES])
        except RemoteError as error:
            if f"unknown flag: {_ALLOW_ESCAPES}" not in str(error):
                raise
            reply = self.request("GET", path)
        return reply.body.decode(errors="replace")

    def graphql(self, query: str, variables: dict[str, Any], kind: type[T]) -> T:
        reply = self.request("POST", _GRAPHQL, {"query": query, "variables": variables})
        answer = _read(reply.body, _GraphQLReply)
        if not answer.errors:
            return _read(bytes(answer.data), kind)
        # GraphQL reports its failures, even a rate limit, with the status 200.
        said = self._said("; ".join(error.message for error in answer.errors))
        if any(error.type.startswith("RATE_LIMIT") for error in answer.errors):
            self._keep_to_limit(reply._replace(status=429), said)
        # An error without a type is GitHub's own fault, such as a timeout, so the request may have taken effect.
        answered = all(error.type for error in answer.errors)
        raise RemoteError(f"GitHub answered: {said}", answered=answered, status=reply.status)

    def full_name(self) -> str:
        """Returns the repository's present "owner/name". The remote's URL keeps the old one after a renaming."""
        self.address = self.address._replace(repository=self.get("", Repository).full_name)
        return self.address.repository

    def _pages(self, path: str, reply: Reply, kind: type[T], under: str | None) -> list[T]:
        found: list[T] = []
        for _ in range(PAGES):
            body = bytes(_read(reply.body, dict[str, msgspec.Raw]).get(under, b"")) if under else reply.body
            found += [_read(bytes(item), kind) for item in _read(body, list[msgspec.Raw])]
            following = re.search(r'<[^>?]*\?([^>]*)>; rel="next"', reply.headers.get("link", ""))
            if following is None:
                return found
            # Only the link's query is used, so that the token is never sent to another host.
            reply = self.request("GET", f"{path.partition('?')[0]}?{following[1]}")
        raise RemoteError(f"GitHub lists over {PAGES * PAGE_SIZE:,} items at {path.partition('?')[0]}")

    def request(
        self, method: str, path: str, fields: dict[str, Any] | None = None, *, flags: Sequence[str] = ()
    ) -> Reply:
        if 0 < self.rate_limit.until - self.ws.clock() <= LONGEST_LIMIT:
            raise self._limited()
        reply = self._call(method, path, fields, flags)
        # gh follows a renamed repository only if it has no body to send again.
        if reply.status == MOVED and fields:
            self.full_name()
            reply = self._call(method, path, fields, flags)
        if reply.status < 300 or reply.status == NOT_MODIFIED:
            self.login, self.rate_limit.strikes = True, 0
            return reply
        said = self._said(_message(reply.body))
        if reply.status == 401:
            raise self._no_login(f"GitHub does not accept gh's login ({said})")
        self._keep_to_limit(reply, said)
        message = f"GitHub answered {reply.status}: {said}"
        raise RemoteError(message, answered=reply.status < 500, status=reply.status)

    def _call(self, method: str, path: str, fields: dict[str, Any] | None, flags: Sequence[str]) -> Reply:
        endpoint = path[1:] if path.startswith("/") else f"repos/{self.address.repository}/{path}".rstrip("/")
        argv = ["gh", "api", "--hostname", self.address.host, "--include", "--method", method, *flags]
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
        # gh fails if a reply is cut short, but also if a whole one lists GraphQL's errors.
        if status is None or (done.returncode and int(status[1]) < 300 and path != _GRAPHQL):
            said = self._said(done.stderr.decode(errors="replace"))
            raise RemoteError(f"GitHub cannot be reached: {said}", answered=False)
        lines = (line.partition(":") for line in head.decode(errors="replace").splitlines()[1:])
        return Reply(int(status[1]), {name.lower(): value.strip() for name, _, value in lines}, body)

    def _keep_to_limit(self, reply: Reply, said: str) -> None:
        if wait := self._asked_to_wait(reply, said):
            self.rate_limit.until = self.ws.clock() + min(wait, LONGEST_LIMIT)
            self.rate_limit.strikes += 1
            raise self._limited()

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


def _paged(path: str) -> str:
    return f"{path}{'&' if '?' in path else '?'}per_page={PAGE_SIZE}"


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
