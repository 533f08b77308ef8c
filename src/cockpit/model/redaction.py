"""Keeps the values of keys out of all that cockpit writes."""

import os
import re
from collections.abc import Mapping
from typing import Any

import msgspec

_SECRET_NAME = re.compile(
    r"(?i)key|token|secret|pass(w|phrase|$)|credential|auth|headers|(^|_)(pat|pwd|dsn)(_|$)"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w+/=-]{20,}")
_IN_URL = re.compile(r"(?i)://[^/@\s:]*(:([^/@\s]+)@)|[?&;](\w*(?:password|token|key|secret)=([^&;\s]+))")
# Blanking these would blank ordinary text too, and make every diff that holds the word look like a leak.
_ORDINARY = re.compile(r".{0,7}|[a-z]{0,15}|-----.*-----")


class Redactor:
    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def learn(self, variables: Mapping[str, str]) -> None:
        """Remember the values among `variables` that are secrets."""
        for name, value in variables.items():
            for found in _IN_URL.finditer(value):
                for form in filter(None, found.groups()):
                    self.add(name, form)
            is_place = value.startswith(("http://", "https://")) or (
                value.startswith("/") and os.path.exists(value)
            )
            if (_SECRET_NAME.search(name) or _RANDOM.fullmatch(value)) and not is_place:
                for part in (value, *value.splitlines()):  # output is logged line by line
                    self.add(name, part.strip())

    def add(self, name: str, value: str) -> None:
        if not _ORDINARY.fullmatch(value) and value not in self._values:
            # The longest first, so that one which holds another goes whole.
            self._values = dict(
                sorted([*self._values.items(), (value, name)], key=lambda item: -len(item[0]))
            )

    def text(self, text: str) -> str:
        for value, name in self._values.items():
            text = text.replace(value, f"[{name}]")
        return text

    def encode(self, record: object) -> bytes:
        """JSON without any secret."""
        data = msgspec.json.encode(record)
        if any(msgspec.json.encode(value)[1:-1] in data for value in self._values):
            return msgspec.json.encode(self._within(msgspec.json.decode(data)))
        return data

    def _within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._within(item) for item in value]
        return self.text(value) if isinstance(value, str) else value
