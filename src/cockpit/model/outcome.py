"""How a fire ended."""

from typing import NamedTuple

from cockpit.model.evidence import Verdict
from cockpit.model.spend import Shape


class Outcome(NamedTuple):
    verdict: Verdict
    reason: str
    stop: Shape | None = None
