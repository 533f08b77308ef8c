"""Recognises the entries that were imported before.

Neither an id nor a path is enough: every task-master list starts at 1, Ralph's next feature is written over its
last, and files are moved and edited. So an import leaves a trace of each entry, and several traits must agree.
"""

import os
import unicodedata
from collections import defaultdict, deque
from operator import attrgetter

import msgspec

from cockpit.config.backlogs.entries import Backlog, Entry
from cockpit.model.hashes import sha256


class Trace(msgspec.Struct, frozen=True):
    """An entry as it was when it was last imported. The ledger stores these."""

    place: str
    section: str
    id: str
    created: str
    title: str  # a hash, as is `details`; each is empty if the entry has none
    details: str
    key: str = ""  # the key of the task that it became
    text: str = ""  # a hash of the text that the task was given


def trace_of(entry: Entry, backlog: Backlog) -> Trace:
    place = os.path.realpath(backlog.place)
    return Trace(place, backlog.section, entry.id, entry.created, _hash(entry.title), _hash(entry.details))


def recognise(now: dict[Entry, Trace], earlier: list[Trace]) -> dict[Entry, Trace]:
    """Pairs entries with earlier traces, the surest pairs first. No task is paired with two entries."""
    found: dict[Entry, Trace] = {}

    def pair(traces: list[Trace], *traits: str) -> None:
        taken = {trace.key for trace in found.values()}
        waiting: dict[object, deque[Trace]] = defaultdict(deque)
        for trace in traces:
            waiting[attrgetter(*traits)(trace)].append(trace)
        for entry, trace in now.items():
            alike = waiting[attrgetter(*traits)(trace)]
            while alike and entry not in found:
                if (candidate := alike.popleft()).key not in taken:
                    found[entry] = candidate
                    taken.add(candidate.key)

    pair(earlier, "place", "section", "id", "title", "details", "created")
    pair(earlier, "section", "id", "title", "details", "created")
    # An edited entry is sought only in this same backlog: here, moved from elsewhere, or copied with others intact.
    places = {trace.place for trace in [*now.values(), *found.values()]}
    places |= {place for place in {trace.place for trace in earlier} if not os.path.exists(place)}
    own = [trace for trace in earlier if trace.place in places]
    pair([trace for trace in own if trace.created], "section", "id", "created")
    pair(own, "section", "id", "title")
    pair(earlier, "title", "details", "created")
    pair([trace for trace in own if trace.details], "section", "id", "details", "created")
    return found


def _hash(text: str) -> str:
    words = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    return sha256(words)[:16] if words else ""
