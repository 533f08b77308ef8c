"""Adds the open items of a checklist or of another tool's backlog as tasks, each of them once."""

import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from msgspec.structs import replace

from cockpit.config import checklist
from cockpit.config.backlogs import formats, ordering, recognising
from cockpit.config.backlogs.entries import Backlog, Entry, Standing, sections
from cockpit.config.backlogs.recognising import Trace
from cockpit.ledger.facts import Fact
from cockpit.model.errors import BadInput
from cockpit.model.records import Task
from cockpit.model.text import one_line, some, trim
from cockpit.tasks import backlog, decisions
from cockpit.workspace.workspace import Workspace

_TRACES = Fact("imported", list[Trace])  # for each tool: the entries that have become tasks


@dataclass
class Imported:
    added: list[Task] = field(default_factory=list)
    known: int = 0  # how many of the open items had been imported before
    updated: int = 0  # how many of those got new text or dependencies
    notes: list[str] = field(default_factory=list)  # what was left out, or needs the operator's attention

    def rest_of_summary(self) -> str:
        """Returns what follows the number of added tasks."""
        known = f", {self.known} there already" if self.known else ""
        return known + (f", of which {self.updated} updated" if self.updated else "")


def import_backlog(ws: Workspace, path: Path, tag: str | None = None) -> Imported:
    """Adds everything or, after an error, nothing."""
    found = formats.read(path, tag, ws.clock())
    if isinstance(found, list):
        with ws.ledger.transaction():
            return _import_checklist(ws, found, path)
    order = ordering.arrange(found)
    with ws.ledger.transaction():
        return _BacklogImport(ws, found).run(order)


def _import_checklist(ws: Workspace, items: list[checklist.Item], path: Path) -> Imported:
    imported = Imported()
    identities = checklist.identities(item.text for item in items)
    for item, identity, released_key in zip(items, identities, _released_keys(ws, items), strict=True):
        if item.done:
            continue
        key = f"item:{decisions.short_hash(ws, *identity)}"
        if backlog.known(ws, key) or backlog.known(ws, released_key):
            imported.known += 1
        else:
            text = _clean(item.text, f"{path}: `{one_line(item.first_line, 40)}`")
            imported.added.append(backlog.add(ws, text, key=key))
    return imported


def _released_keys(ws: Workspace, items: list[checklist.Item]) -> list[str]:
    """Returns the key that the first release would have given each item."""
    identities = checklist.identities(item.released_text for item in items)
    return [f"checklist:{decisions.short_hash(ws, *identity)}" for identity in identities]


def _clean(text: str, source: str) -> str:
    try:
        return backlog.clean_text(text)
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None


class _BacklogImport:
    """One import of another tool's backlog. Make it and run it inside one transaction."""

    def __init__(self, ws: Workspace, source: Backlog) -> None:
        self.ws, self.source = ws, source
        self.imported = Imported(notes=list(source.notes))
        self._remarks: dict[str, list[str]] = defaultdict(list)
        self._by_id = {entry.id: entry for entry in source.entries}
        # A task that was split has passed its key on to its parts.
        self._tasks: dict[str, list[Task]] = defaultdict(list)
        for task in ws.ledger.tasks.where():
            self._tasks[task.key or ""].append(task)
        self._traces = _TRACES.of(source.tool).get(ws.ledger) or []
        self._now = {entry: recognising.trace_of(entry, source) for entry in source.entries}
        self._before = recognising.recognise(self._now, self._traces)
        self._keys = {entry: [trace.key] for entry, trace in self._before.items()}
        self._new_traces: list[Trace] = []

    def run(self, order: ordering.Order) -> Imported:
        for entry, earlier in order.work.items():
            self._take(entry, earlier)
        for reason, entries in order.left_out.items():
            self._remarks[f"left out, as {reason}"] += [entry.label for entry in entries]
        for entry in self._before:
            if entry not in order.work and (ids := self._open_ids(self._keys[entry])):
                self._remarks["no longer work in the file, but open here until you drop it"] += ids
        self._refuse_cycle()
        replaced = {(trace.key, trace.place, trace.section) for trace in self._new_traces}
        kept = [trace for trace in self._traces if (trace.key, trace.place, trace.section) not in replaced]
        _TRACES.of(self.source.tool).set(self.ws.ledger, kept + self._new_traces)
        self.imported.notes += [
            one_line(f"{what}: {some(which)}", 500) for what, which in self._remarks.items()
        ]
        return self.imported

    def _take(self, entry: Entry, earlier: list[Entry]) -> None:
        text = self._text(entry)
        after = self._open_ids([key for other in earlier for key in self._keys[other]])
        if before := self._before.get(entry):
            self.imported.known += 1
            self._update(entry, before, text, after)
        elif keys := self._as_checklist(entry):
            self.imported.known += 1
            self._keys[entry] = keys
            self._remarks["imported before as a checklist, with a task for each criterion"].append(
                entry.label
            )
        else:
            key = f"import:{uuid.uuid4().hex}"
            task = backlog.add(self.ws, text, after + self._outside(entry), key=key)
            self.imported.added.append(task)
            self._tasks[key], self._keys[entry] = [task], [key]
            self._new_traces.append(replace(self._now[entry], key=key, text=self._hash(text)))
            self._remark_on_new(entry, earlier)

    def _text(self, entry: Entry) -> str:
        if not entry.title:
            raise BadInput(f"{self.source.place}: {one_line(entry.label)} has no title; give it one")
        text = sections(
            ("", entry.title),
            ("", entry.details),
            ("The larger work that this is part of", trim(entry.context)),
            ("", f"Imported from {self.source.tool}: {entry.label}"),
        )
        return _clean(text, f"{self.source.place}: {one_line(entry.label)}")

    def _update(self, entry: Entry, before: Trace, text: str, after: list[str]) -> None:
        """Brings a task in line with the file, but never overwrites a plan or the operator's own edit."""
        given = before.text
        for task in [task for task in self._tasks[before.key] if task.open]:
            is_unplanned = task.state == "queued" and not (task.plan or task.edited or task.part_of)
            is_relinked = is_unplanned and self._relink(task, after + self._outside(entry))
            is_reworded = self._hash(text) != before.text
            if is_reworded and is_unplanned and self._hash(task.text) == before.text:
                task.text, task.title, given = text, backlog.title_of(text), self._hash(text)
            elif is_reworded:
                self._remarks["changed in the file, but already planned or edited here"].append(task.id)
            if is_relinked or given != before.text:
                self.ws.ledger.tasks.save(task)
                self.imported.updated += 1
        self._new_traces.append(replace(self._now[entry], key=before.key, text=given))

    def _relink(self, task: Task, after: list[str]) -> bool:
        """Makes the task follow `after`, and returns whether that changes anything."""
        # A link to a shipped task matters if that is reverted, and one file out of a folder does not show every link.
        kept = [
            id
            for id in task.after
            if not self.source.is_whole or self.ws.ledger.tasks.get(id).state == "shipped"
        ]
        old, task.after = task.after, list(dict.fromkeys([*kept, *after]))
        return set(old) != set(task.after)

    def _as_checklist(self, entry: Entry) -> list[str]:
        """Returns the keys of the tasks that the first release made of the entry's file, if it imported that file."""
        items = checklist.items(entry.markdown)
        keys = [key for item, key in zip(items, _released_keys(self.ws, items), strict=True) if not item.done]
        return keys if all(self._tasks[key] for key in keys) else []

    def _outside(self, entry: Entry) -> list[str]:
        """Returns the open tasks that the entry depends on, and that came from other files of its folder."""
        return self._open_ids([trace.key for id in entry.depends_on for trace in self._in_folder(id)])

    def _in_folder(self, id: str) -> list[Trace]:
        if self.source.is_whole or id in self._by_id or id in self.source.put_away:
            return []
        return [trace for trace in self._traces if (trace.place, trace.id) == (str(self.source.place), id)]

    def _remark_on_new(self, entry: Entry, earlier: list[Entry]) -> None:
        if entry.standing is None:
            self._remarks[f"taken as open, with the unknown status `{entry.status}`"].append(entry.label)
        for id in entry.depends_on:
            other = self._by_id.get(id)
            if other and other.standing is Standing.CANCELLED:
                self._remarks["added without a cancelled dependency"].append(
                    f"{entry.label} (on {other.label})"
                )
            elif not other and id not in self.source.put_away and not self._in_folder(id):
                self._remarks["added without a dependency that was not found"].append(
                    f"{entry.label} (on {id})"
                )
        for other in earlier:
            tasks = [task for key in self._keys[other] for task in self._tasks[key]]
            if all(task.state == "dropped" for task in tasks):
                self._remarks["added without a dropped dependency"].append(
                    f"{entry.label} (on {other.label})"
                )

    def _refuse_cycle(self) -> None:
        """Files that are imported one at a time can close a cycle that none of them shows."""
        graph = {task.id: task.after for tasks in self._tasks.values() for task in tasks if task.open}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle = one_line(" → ".join(reversed(error.args[1])), 300)
            raise BadInput(
                f"{self.source.place}: dependencies would form a cycle, {cycle}; remove one, and import the folder"
            ) from None

    def _open_ids(self, keys: list[str]) -> list[str]:
        """Returns the tasks with these keys that have still to ship, which a reverted one has too."""
        tasks = (task for key in dict.fromkeys(keys) for task in self._tasks[key])
        return [task.id for task in tasks if task.open or task.state == "reverted"]

    def _hash(self, text: str) -> str:
        return decisions.short_hash(self.ws, text)
