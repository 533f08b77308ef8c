"""Keeps the values of keys out of all that cockpit writes."""

import re
from collections.abc import Mapping

import msgspec

_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential|auth|headers")
_URL_PASSWORD = re.compile(r"://[^/@\s:]*:([^/@\s]+)@")
SHORTEST = 8  # anything shorter would blank out ordinary words


class Redactor:
    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def learn(self, variables: Mapping[str, str]) -> None:
        """Remember the values among `variables` that are secrets."""
        for name, value in variables.items():
            if password := _URL_PASSWORD.search(value):
                self.add(name, password[1])
            elif _SECRET_NAME.search(name) and not value.startswith(("/", "http://", "https://")):
                self.add(name, value.strip())

    def add(self, name: str, value: str) -> None:
        if len(value) >= SHORTEST and not value.isdecimal():
            self._values[value] = name

    def text(self, text: str) -> str:
        for value, name in self._values.items():
            text = text.replace(value, f"[{name}]")
        return text

    def encode(self, record: object) -> bytes:
        """JSON without any secret."""
        data = msgspec.json.encode(record)
        for value, name in self._values.items():
            data = data.replace(msgspec.json.encode(value)[1:-1], msgspec.json.encode(f"[{name}]")[1:-1])
        return data
