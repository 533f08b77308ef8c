"""Keeps secrets, such as API keys, out of all that cockpit writes."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

URL_PASSWORD = re.compile(r"(?<=://)[^/\s]*@")  # the user and password in a URL, with their `@`
_SECRET_NAME = re.compile(
    r"(?i)key|token|secret|pass(w|phrase|$)|credential|auth|headers|(^|_)(pat|pwd|dsn)(_|$)"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w+/=-]{20,}")
_IN_URL = re.compile(
    r"(?i)://[^/@\s:]*(:([^/@\s]+)@)|[?&;](\w{0,40}(?:password|token|key|secret)=([^&;\s]+))"
)
# Values too short or plain to redact. They also occur in ordinary text, and any diff with one would look like a leak.
_ORDINARY = re.compile(r".{0,7}|[a-z]{0,15}|-----.*-----")


def is_ordinary(value: str) -> bool:
    return bool(_ORDINARY.fullmatch(value))


def secrets_in_url(text: str) -> list[str]:
    """Returns each password or token in a URL twice: with the punctuation or name around it, and alone."""
    return [form for found in _IN_URL.finditer(text) for form in found.groups() if form]


class Redactor:
    def __init__(self) -> None:
        self._values: dict[str, str] = {}  # maps each secret to the name that replaces it
        self._source: Callable[[], Mapping[str, str]] | None = None
        self._lock = threading.Lock()

    def learn(self, variables: Mapping[str, str]) -> None:
        """Remembers the values among `variables` that are secrets."""
        for name, value in variables.items():
            for form in secrets_in_url(value):
                self.add(name, form)
            is_url = value.startswith(("http://", "https://"))
            is_path = value.startswith("/") and os.path.exists(value)
            if (_SECRET_NAME.search(name) or _RANDOM.fullmatch(value)) and not (is_url or is_path):
                for part in (value, *value.splitlines()):  # output is logged line by line
                    self.add(name, part.strip())

    def learn_later(self, source: Callable[[], Mapping[str, str]]) -> None:
        """Registers `source`, which returns secrets with their names. It is slow, so it is only called on first use."""
        with self._lock:
            self._source = source

    def add(self, name: str, value: str) -> None:
        if not is_ordinary(value) and value not in self._values:
            with self._lock:
                self._keep({value: name})

    def _keep(self, secrets: Mapping[str, str]) -> None:
        # The longest secret is replaced first, so that one which contains another is blanked whole.
        self._values = dict(sorted({**secrets, **self._values}.items(), key=lambda item: -len(item[0])))

    def _known(self) -> dict[str, str]:
        with self._lock:  # other threads must wait for the source, or they would write its secrets out
            if self._source:
                self._keep(self._source())
                self._source = None
            return self._values

    def text(self, text: str) -> str:
        for value, name in self._known().items():
            text = text.replace(value, f"[{name}]")
        return text

    def encode(self, record: object) -> bytes:
        """Returns `record` as JSON, with every secret replaced."""
        data = msgspec.json.encode(record)
        if any(msgspec.json.encode(value)[1:-1] in data for value in self._known()):
            return msgspec.json.encode(map_strings(self.text, msgspec.json.decode(data), keys=True))
        return data


def map_strings(change: Callable[[str], str], value: Any, *, keys: bool = False) -> Any:
    """Applies `change` to every string in a JSON value, and with `keys` to the keys of its objects too."""
    if isinstance(value, dict):
        return {change(key) if keys else key: map_strings(change, value[key], keys=keys) for key in value}
    if isinstance(value, list):
        return [map_strings(change, item, keys=keys) for item in value]
    return change(value) if isinstance(value, str) else value
