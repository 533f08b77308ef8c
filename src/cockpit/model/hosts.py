"""A host that a box may reach, and one that it was refused."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

WEB_PORTS = (443, 80)
_SCHEMES = {"http": 80, "https": 443}
_NAME = re.compile(r"(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63}){0,12}|[0-9a-f.]*:[0-9a-f:.]+")
_LOOPBACK = re.compile(r"(.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?")


class Host(NamedTuple):
    name: str  # "*.example.com" stands for every name below example.com
    port: int | None = None  # None stands for both of `WEB_PORTS`

    @classmethod
    def read(cls, value: object) -> "Host":
        """Reads a name, a name with a port, or a URL. Raises `ValueError` for anything else."""
        advice = 'write a host such as "api.example.com", "*.example.com" or "localhost:5432"'
        text = value.strip() if isinstance(value, str) else ""
        try:
            parts = urlsplit(text if "://" in text else f"//{text}")
            name, port = (parts.hostname or "").removesuffix(".").encode("idna").decode(), parts.port
        except ValueError:
            raise ValueError(advice) from None
        # A range such as 10.0.0.0/8, or a database's URL with no port, would open something else than was meant.
        is_unclear = (
            re.fullmatch(r"/\d+", parts.path) if not parts.scheme else not (port or parts.scheme in _SCHEMES)
        )
        if not _NAME.fullmatch(name) or port == 0 or is_unclear:
            raise ValueError(advice)
        return cls(name, port or _SCHEMES.get(parts.scheme))

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port in (None, *WEB_PORTS) else f"{name}:{self.port}"

    @property
    def ports(self) -> tuple[int, ...]:
        return (self.port,) if self.port else WEB_PORTS

    @property
    def is_loopback(self) -> bool:
        return bool(_LOOPBACK.fullmatch(self.name))

    def covers(self, other: "Host") -> bool:
        is_below = self.name.startswith("*.") and other.name.endswith(self.name[1:])
        is_same = self.name == other.name or (self.is_loopback and other.is_loopback)
        return (is_same or is_below) and set(other.ports) <= set(self.ports)


class Refusal(NamedTuple):
    host: str
    is_private: bool  # the host is a private or local address, which only `box.allow` can open

    def __str__(self) -> str:
        why = "a private or local address" if self.is_private else "a host that is not on its list"
        return f"cockpit refused the box a connection to {self.host}, {why}"
