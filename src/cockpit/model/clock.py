"""The clock, and formats for times. Code is given its clock, so that a test can simulate a week in seconds."""

import time
from collections.abc import Callable
from datetime import datetime

Clock = Callable[[], float]
system_clock: Clock = time.time
DAY = 86400.0


def day_of(moment: float) -> str:
    """Returns the local calendar day, which is what the daily ceilings count by."""
    return datetime.fromtimestamp(moment).date().isoformat()


def stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def short_stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%m-%d %H:%M")
