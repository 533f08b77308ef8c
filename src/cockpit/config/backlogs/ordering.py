"""Decides which entries of a backlog are work to add, in which order, and which each of them must follow."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from cockpit.config.backlogs.entries import Backlog, Entry, Standing
from cockpit.model.errors import BadInput
from cockpit.model.text import one_line

Graph = dict[Entry, list[Entry]]  # for each entry, those that it follows


class Order(NamedTuple):
    work: Graph  # each entry comes after all those that it follows
    left_out: dict[str, list[Entry]]  # the unfinished entries that are not work now, by the reason


def arrange(backlog: Backlog) -> Order:
    family = _Family(backlog.entries)
    reasons = {entry: reason for entry in family.unfinished if (reason := family.why_left_out(entry))}
    graph = family.graph(backlog, set(reasons))
    follows: Graph = {}
    for entry in _sorted(graph):
        if entry not in reasons and any(earlier in reasons for earlier in graph[entry]):
            reasons[entry] = "waiting for one that is left out"
        # To follow an epic is to follow what the epic follows, which includes its children.
        groups = (follows[earlier] if family.is_heading(earlier) else [earlier] for earlier in graph[entry])
        follows[entry] = list(dict.fromkeys(earlier for group in groups for earlier in group))
    left_out = defaultdict(list)
    for entry, reason in reasons.items():
        if not family.is_heading(entry):
            left_out[reason].append(entry)
    work = {
        entry: follows[entry] for entry in follows if entry not in reasons and not family.is_heading(entry)
    }
    return Order(work, left_out)


class _Family:
    """The entries of one backlog, with their parents and children."""

    def __init__(self, entries: list[Entry]) -> None:
        self.unfinished = [one for one in entries if one.standing not in (Standing.DONE, Standing.CANCELLED)]
        self._unfinished = set(self.unfinished)
        self._parent_ids = {entry.parent for entry in entries}
        # Two branches can each give out the same id, so an id may name several entries.
        self._by_id: dict[str | None, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._by_id[entry.id].append(entry)

    def is_heading(self, entry: Entry) -> bool:
        return entry.is_epic and entry.id in self._parent_ids

    def why_left_out(self, entry: Entry) -> str | None:
        if entry.standing is Standing.SET_ASIDE:
            return entry.status.casefold()
        for parent in self._ancestors(entry):
            if parent.standing in (Standing.SET_ASIDE, Standing.CANCELLED):
                return f"part of {parent.label}, which is {parent.status.casefold()}"
        return None

    def graph(self, backlog: Backlog, left_out: set[Entry]) -> Graph:
        """Links the unfinished entries. A cycle that the file states is an error, and an implied link makes none."""
        graph: Graph = {entry: [] for entry in self.unfinished}
        wanted = [entry for entry in self.unfinished if entry not in left_out]
        for entry in wanted:
            own_epics = [parent for parent in self._ancestors(entry) if parent.is_epic]
            graph[entry] = [earlier for earlier in self._named(entry.depends_on) if earlier not in own_epics]
        _refuse_cycle(graph, backlog)
        followed = {earlier for earlier_ones in graph.values() for earlier in earlier_ones}
        for later, earlier in self._implied(wanted):
            if later is earlier or later in left_out or earlier in graph[later]:
                continue
            # An entry that nothing follows cannot be on a cycle, which saves a search along every long chain.
            if later not in followed or not _reaches(graph, earlier, later):
                graph[later].append(earlier)
                followed.add(earlier)
        return graph

    def _implied(self, wanted: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
        """Yields pairs of a later and an earlier entry. A parent follows its children, and they what it needs."""
        for child in self.unfinished:
            for parent in self._named([child.parent]):
                yield parent, child
        for entry in wanted:
            inherited = [
                id
                for parent in self._ancestors(entry)
                if parent in self._unfinished
                for id in parent.depends_on
            ]
            for earlier in self._named([*entry.prefers_after, *inherited]):
                yield entry, earlier

    def _named(self, ids: Iterable[str | None]) -> list[Entry]:
        return [entry for id in ids for entry in self._by_id[id] if entry in self._unfinished]

    def _ancestors(self, entry: Entry) -> list[Entry]:
        line = {entry: None}
        while (parents := self._by_id[entry.parent]) and parents[0] not in line:
            entry = parents[0]
            line[entry] = None
        return list(line)[1:]


def _refuse_cycle(graph: Graph, backlog: Backlog) -> None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = one_line(" → ".join(entry.label for entry in reversed(error.args[1])), 300)
        raise BadInput(f"{backlog.place}: dependencies form a cycle, {cycle}; remove one of them") from None


def _reaches(graph: Graph, start: Entry, goal: Entry) -> bool:
    seen, ahead = {start}, [start]
    while ahead and goal not in seen:
        new = [entry for entry in graph[ahead.pop()] if entry not in seen]
        seen.update(new)
        ahead += new
    return goal in seen


def _sorted(graph: Graph) -> Iterator[Entry]:
    """Yields, each time, the first entry in the backlog's own order that follows none of the remaining ones."""
    places = {entry: place for place, entry in enumerate(graph)}
    sorter = TopologicalSorter(graph)
    sorter.prepare()
    ready: list[tuple[int, Entry]] = []
    while sorter.is_active():
        for entry in sorter.get_ready():
            heapq.heappush(ready, (places[entry], entry))
        _, entry = heapq.heappop(ready)
        sorter.done(entry)
        yield entry
