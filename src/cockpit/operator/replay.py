"""Replays recorded events through the live thrash detector."""

import codecs
from pathlib import Path

from cockpit.agents import printed
from cockpit.ledger.log import read_event
from cockpit.model import limits
from cockpit.model.errors import BadInput
from cockpit.model.events import Note
from cockpit.rules.thrash import Alarm, Detector


def alarms(path: Path) -> list[Alarm]:
    detector, found, events, others = Detector(), [], 0, 0
    with path.open("rb") as file:
        while line := file.readline(limits.EVENT_LINE):
            line = line.removeprefix(codecs.BOM_UTF8)
            event = printed.decode(line).event
            if event is None and not isinstance(read_event(line), Note):
                others += bool(line.strip())
                continue
            events += 1
            if event is not None and (alarm := detector.see(event)):
                found.append(alarm)
    if others and not events:
        raise BadInput(f"{path}: holds no events; give a UTF-8 file with one JSON event a line")
    return found
