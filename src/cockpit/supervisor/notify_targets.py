"""Sends to the targets in the config's `notify` list. A target's URL is a secret, so it appears in no message."""

import html
import os
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from cockpit.model.errors import Refused
from cockpit.model.redaction import Redactor
from cockpit.model.text import one_line
from cockpit.workspace import unboxed

TIMEOUT = 15.0
Send = Callable[[str, str], None]  # A sender takes a title and a body, and raises `Refused` if it fails.

_URL = re.compile(r"([a-zA-Z][\w+-]{0,30})://(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")
# Only a part of a URL that is long, or mixes letters and digits, is redacted, so that plain words stay in the logs.
_TOKEN = re.compile(r"[\w%=+-]{20,}|(?=.*\d)(?=.*[A-Za-z])[\w%=+-]{10,}")
_SHOW = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def name_of(entry: str) -> str:
    if entry in ("desktop", "bell") or _VARIABLE.fullmatch(entry):
        return entry
    url = _URL.fullmatch(entry)
    return f"{url[1]}://…" if url else "an entry"


def hide_secrets(entries: list[str], redactor: Redactor) -> None:
    for entry in entries:
        if url := _URL.fullmatch(_expanded(entry)):
            redactor.add("notify", url[0])
            password = re.findall(r"^[^/@:]*:([^/@]+)@", url[2])
            tokens = filter(_TOKEN.fullmatch, re.split(r"[/:@,]|[?&]\w+=", url[2]))
            for part in (*password, *tokens):
                redactor.add("notify", part)
                redactor.add("notify", unquote(part))


def prepare(entry: str) -> Send:
    """Returns the function that sends to this entry. Raises `Refused`, with the fix, if the entry is unusable."""
    target = _expanded(entry)
    if not target and _VARIABLE.fullmatch(entry):
        raise Refused(f"{entry} is not set; set it where the loops run")
    if target == "bell":
        return _bell
    return _desktop() if target == "desktop" else _apprise(target)


def _expanded(entry: str) -> str:
    variable = _VARIABLE.fullmatch(entry)
    return os.environ.get(variable[1] or variable[2], "").strip() if variable else entry


def _bell(title: str, body: str) -> None:
    """Rings the bell on stderr, which a fire inherits from `cockpit run`. A fire has no terminal of its own."""
    with suppress(OSError):
        if os.isatty(2):
            os.write(2, b"\a")


def _desktop() -> Send:
    mac = sys.platform == "darwin"
    program = shutil.which("osascript" if mac else "notify-send")
    if program is None:
        raise Refused("notify-send is missing; install libnotify (on Debian and Ubuntu, libnotify-bin)")

    def send(title: str, body: str) -> None:
        if mac:
            argv = [program, *(word for line in _SHOW for word in ("-e", line)), "--", title, body]
        else:  # notify-send reads the body as markup, with backslash escapes.
            plain = html.escape(body, quote=False).replace("\\", "\\\\")
            argv = [program, "--app-name=cockpit", "--", title, plain]
        done = unboxed.run(argv, Path("/"), os.environ, TIMEOUT)
        if done is None or done.returncode:
            said = one_line(done.stderr.decode(errors="replace"), 200) if done else "no answer"
            raise Refused(f"the desktop did not take it ({said})")

    return send


def _apprise(url: str) -> Send:
    if not _URL.fullmatch(url):
        raise Refused('it is none of "desktop", "bell", "$NAME" or a URL; correct `notify`')
    import apprise

    services = apprise.Apprise()
    if not services.add(url):
        raise Refused("Apprise does not understand this URL; compare it with Apprise's list of services")

    def send(title: str, body: str) -> None:
        if not services.notify(body, title, body_format=apprise.NotifyFormat.TEXT, timeout=TIMEOUT):
            raise Refused("the service did not take it; check the URL and the network")

    return send
