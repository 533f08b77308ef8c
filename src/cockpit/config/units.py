"""Reads durations, sizes, shares and tolerances, as people type them."""

import math
import re
from typing import NamedTuple


class Duration(float):
    """A length of time in seconds."""

    @classmethod
    def read(cls, value: object) -> "Duration":
        from pytimeparse2 import parse

        readable = isinstance(value, str | int | float) and not isinstance(value, bool)
        # "1:30" could be ninety seconds or ninety minutes.
        seconds = parse(str(value).replace(" and ", " ")) if readable and ":" not in str(value) else None
        if not isinstance(seconds, int | float) or not 0 < seconds < 1e9:
            raise ValueError('write a duration such as "30s", "90m", "1h 30m" or "2 hours"')
        return cls(seconds)


class Size(int):
    """An amount of memory in bytes."""

    @classmethod
    def read(cls, value: object) -> "Size":
        match = re.fullmatch(r"(?i)\s*(\d{1,9}(?:\.\d+)?)\s*([MGT])(?:i?B)?\s*", str(value))
        if not match or not float(match[1]):
            raise ValueError('write a size such as "8GB" or "512MB"')
        return cls(float(match[1]) * 1024 ** ("MGT".index(match[2].upper()) + 2))


class Share(float):
    """A part of the whole, from 0 to 1."""

    @classmethod
    def read(cls, value: object) -> "Share":
        amount, percent = _amount(value, 'write a share such as "20%"')
        share = amount / 100 if percent else amount
        if share > 1:
            raise ValueError('write a share from "0%" to "100%"')
        return cls(share)


class Tolerance(NamedTuple):
    amount: float = 0
    relative: bool = False

    @classmethod
    def read(cls, value: object) -> "Tolerance":
        return cls(*_amount(value, 'write a number such as 5, or a share such as "2%"'))

    def around(self, value: float) -> float:
        return abs(value) * self.amount / 100 if self.relative else self.amount


def _amount(value: object, advice: str) -> tuple[float, bool]:
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf:
        return value, False
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", value) if isinstance(value, str) else None
    if not match:
        raise ValueError(advice)
    return float(match[1]), bool(match[2])
