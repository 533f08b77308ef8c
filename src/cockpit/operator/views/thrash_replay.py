"""Replays recorded events through the same thrash detector that watches a running agent."""

import codecs
import re
from functools import partial
from pathlib import Path

from cockpit.agents import printed
from cockpit.ledger.log import read_event
from cockpit.model import limits
from cockpit.model.errors import BadInput
from cockpit.model.events import Note
from cockpit.rules.thrash import Alarm, Detector

_EVENT = re.compile(rb'\s*\{\s*"type"\s*:\s*"(turn|tool_call|tool_result)"')


def alarms(path: Path) -> list[Alarm]:
    """Returns a log's alarms. Skips non-event lines, but refuses a damaged event: omitting it could alter an alarm."""
    detector, found, events, others = Detector(), [], 0, 0
    with path.open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, limits.EVENT_LINE), b""), 1):
            line = line.removeprefix(codecs.BOM_UTF8)
            event = printed.decode(line).event
            if event is None and not isinstance(read_event(line), Note):
                if _EVENT.match(line) and line.endswith(b"\n"):
                    raise BadInput(f"{path}: line {number} is no valid event; correct or remove it")
                others += bool(line.strip())
                continue
            events += 1
            if event is not None and (alarm := detector.see(event)):
                found.append(alarm)
    if others and not events:
        raise BadInput(f"{path}: holds no events; give a UTF-8 file with one JSON event a line")
    return found
