"""Typed access to the ledger."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from cockpit.ledger import locks, schema
from cockpit.model.clock import Clock, day_of
from cockpit.model.errors import BadInput, Refused
from cockpit.model.records import (
    Candidate,
    Decision,
    Fire,
    LoopState,
    MatrixRow,
    Message,
    Move,
    Plan,
    Record,
    Task,
)
from cockpit.model.redaction import Redactor
from cockpit.model.text import one_line

R = TypeVar("R", bound=Record)
T = TypeVar("T")


class Ledger:
    """One connection, for one thread."""

    def __init__(self, path: Path, clock: Clock, redactor: Redactor) -> None:
        self.clock, self.redactor = clock, redactor
        self.db = sqlite3.connect(path, timeout=60, isolation_level=None)
        try:
            if self.value("PRAGMA journal_mode") != "wal":
                with locks.hold(path.with_suffix(".lock")):  # this switch does not wait for other writers
                    self.db.execute("PRAGMA journal_mode = WAL")
            schema.upgrade(self.db, path)
        except sqlite3.DatabaseError as error:
            raise Refused(f"{path} cannot be opened ({error}); check the disk, or restore a backup") from None
        self.tasks = Table(self, "tasks", "t", Task)
        self.plans = Table(self, "plans", "p", Plan)
        self.candidates = Table(self, "candidates", "c", Candidate)
        self.decisions = Table(self, "decisions", "d", Decision)
        self.fires = Table(self, "fires", "f", Fire)
        self.matrix = Table(self, "matrix", "r", MatrixRow)
        self.messages = Table(self, "messages", "m", Message)
        self.moves = Table(self, "moves", "s", Move)

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and alone among writers. An inner one joins the outer."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def value(self, sql: str, *values: object) -> Any:
        row = self.db.execute(sql, values).fetchone()
        return row[0] if row else None

    def version(self) -> tuple[int, int]:
        """Changes whenever anyone writes. Cheap enough to poll."""
        return self.value("PRAGMA data_version"), self.db.total_changes

    def fact(self, name: str, kind: type[T]) -> T | None:
        body = self.value("SELECT body FROM facts WHERE name = ?", name)
        return None if body is None else msgspec.json.decode(body, type=kind)

    def remember(self, name: str, value: object) -> None:
        body = self.redactor.encode(value).decode()
        self.db.execute(
            "INSERT INTO facts VALUES (?, ?) ON CONFLICT DO UPDATE SET body = excluded.body "
            "WHERE body != excluded.body",
            (name, body),
        )

    def forget(self, pattern: str) -> None:
        self.db.execute("DELETE FROM facts WHERE name GLOB ?", (pattern,))

    def runs_today(self) -> list[Fire]:
        """The fires that have started an agent on this calendar day."""
        return self.fires.where("agent IS NOT NULL AND day = ?", day_of(self.clock()))

    def loop(self, name: str) -> LoopState:
        return self.fact(f"loop:{name}", LoopState) or LoopState()

    @contextmanager
    def edit_loop(self, name: str) -> Iterator[LoopState]:
        with self.transaction():
            state = self.loop(name)
            yield state
            self.remember(f"loop:{name}", state)


class Table(Generic[R]):
    def __init__(self, ledger: Ledger, name: str, letter: str, kind: type[R]) -> None:
        self._ledger, self._name, self._letter, self._kind = ledger, name, letter, kind

    def add(self, record: R) -> R:
        record.at = record.at or self._ledger.clock()
        cursor = self._ledger.db.execute(f"INSERT INTO {self._name} (body) VALUES (?)", (self._body(record),))
        record.id = f"{self._letter}{cursor.lastrowid}"
        return record

    def save(self, record: R) -> None:
        """Only for a record with one writer, or inside the transaction that read it."""
        self._ledger.db.execute(
            f"UPDATE {self._name} SET body = ? WHERE id = ?", (self._body(record), int(record.id[1:]))
        )

    @contextmanager
    def edit(self, id: str) -> Iterator[R]:
        with self._ledger.transaction():
            record = self.get(id)
            yield record
            self.save(record)

    def get(self, id: str | None) -> R:
        number = (id or "").strip().lower().removeprefix(self._letter)
        found = self.last("id = ?", int(number)) if number.isdecimal() and len(number) < 18 else None
        if found is None:
            noun = self._kind.__name__.lower()
            listing = {"task": "task list", "decision": "inbox"}.get(noun, "fires")
            raise BadInput(
                f"there is no {noun} `{one_line(id or '', 40)}`; `cockpit {listing}` shows the ids"
            )
        return found

    def where(self, condition: str = "1", *values: object, last: int = -1) -> list[R]:
        """Oldest first; with `last`, only that many of the newest."""
        query = f"SELECT id, body FROM {self._name} WHERE {condition}"
        # Sorted here, since an ORDER BY would have SQLite walk the whole table in place of an index.
        rows = self._ledger.db.execute(
            query if last < 0 else f"{query} ORDER BY id DESC LIMIT {last:d}", values
        )
        return [self._record(number, body) for number, body in sorted(rows)]

    def last(self, condition: str = "1", *values: object) -> R | None:
        return next(iter(self.where(condition, *values, last=1)), None)

    def count(self, condition: str = "1", *values: object) -> int:
        return int(self._ledger.value(f"SELECT count(*) FROM {self._name} WHERE {condition}", *values))

    def _body(self, record: R) -> str:
        return self._ledger.redactor.encode(record).decode()

    def _record(self, number: int, body: str) -> R:
        record = msgspec.json.decode(body, type=self._kind)
        record.id = f"{self._letter}{number}"
        return record
