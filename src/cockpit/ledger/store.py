"""Typed access to the ledger."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from cockpit.ledger import files, locks, schema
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

_OR_UPDATE = "ON CONFLICT DO UPDATE SET body = excluded.body WHERE body != excluded.body"


class Ledger:
    """One connection, for one thread."""

    def __init__(
        self,
        path: Path,
        clock: Clock,
        redactor: Redactor,
        mend: Callable[[Path], None] | None = None,
        *,
        backed_up: bool = True,
    ) -> None:
        """`mend` puts a sound file in the place of a missing or damaged one. Without it, that is refused."""
        self.clock, self.redactor = clock, redactor
        self._path, self._mend = path, mend
        self._backup = files.Backup(path) if backed_up else None
        self._gave_ids = self._changed = False  # in the transaction that is under way
        self._open()
        self.tasks = Table(self, "tasks", "t", Task)
        self.plans = Table(self, "plans", "p", Plan)
        self.candidates = Table(self, "candidates", "c", Candidate)
        self.decisions = Table(self, "decisions", "d", Decision)
        self.fires = Table(self, "fires", "f", Fire)
        self.matrix = Table(self, "matrix", "r", MatrixRow)
        self.messages = Table(self, "messages", "m", Message)
        self.moves = Table(self, "moves", "s", Move)

    @property
    def db(self) -> sqlite3.Connection:
        """A process that outlives a restore must not go on with the file that was set aside."""
        replaced = not self._db.in_transaction and files.identity(self._path) != self._identity
        if replaced and self._path.parent.exists():
            stale = self._db
            self._open()
            stale.close()
        return self._db

    def close(self) -> None:
        self._db.close()

    def _open(self) -> None:
        path = self._path
        try:
            try:
                db = files.connect(path)
            except files.Damaged:
                if self._mend is None:
                    raise
                self._mend(path)
                db = files.connect(path)
            if db.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                with locks.hold(path.with_suffix(".lock")):  # this switch does not wait for other writers
                    db.execute("PRAGMA journal_mode = WAL")
            schema.upgrade(db, path)
        except sqlite3.DatabaseError as error:
            raise Refused(
                f"{path} cannot be opened ({error}); check the disk's space and permissions"
            ) from None
        self._db, self._identity = db, files.identity(path)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Damage deep in a large file shows only when that part is read. It is mended outside any transaction."""
        try:
            yield
        except (files.Damaged, sqlite3.DatabaseError) as error:
            is_damage = isinstance(error, files.Damaged) or files.is_damage(error)
            if not is_damage or self._db.in_transaction or self._mend is None:
                raise
            self._mend(self._path)
            raise Refused(f"{self._path} was damaged, and is restored from its backup; try again") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and alone among writers. An inner one joins the outer."""
        db = self.db
        if db.in_transaction:
            yield
            return
        with self._watching():
            self._gave_ids = self._changed = False
            db.execute("BEGIN IMMEDIATE")
            with db:
                yield
                if self._backup and self._gave_ids:
                    self._backup.note_ids(db)
            if self._backup:
                if self._changed:
                    self._backup.note_change()
                self._backup.make_if_due(db)

    def rows(self, sql: str, *values: object) -> list[Any]:
        with self._watching():
            return self.db.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def store(self, table: str, number: int | None, record: Record) -> int:
        """Without a number, it is added. With one, it is written even if a restored ledger lacks that row."""
        with self.transaction():
            cursor = self._db.execute(
                f"INSERT INTO {table} (id, body) VALUES (?, ?) {_OR_UPDATE}",
                (number, self.redactor.encode(record).decode()),
            )
            self._gave_ids |= number is None
            self._changed |= cursor.rowcount > 0 and _is_worth_a_backup(record)
        return number or cursor.lastrowid or 0

    def skip_ids(self, table: str, highest: int) -> None:
        """The table's next id will be above `highest`."""
        highest = max(highest, self.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0)
        self.rows("DELETE FROM sqlite_sequence WHERE name = ?", table)
        self.rows("INSERT INTO sqlite_sequence VALUES (?, ?)", table, highest)

    def version(self) -> tuple[int, int]:
        """Changes whenever anyone writes. Cheap enough to poll."""
        return self.value("PRAGMA data_version"), self.db.total_changes

    def fact(self, name: str, kind: type[T]) -> T | None:
        body = self.value("SELECT body FROM facts WHERE name = ?", name)
        return None if body is None else msgspec.json.decode(body, type=kind)

    def remember(self, name: str, value: object) -> None:
        body = self.redactor.encode(value).decode()
        self.rows(f"INSERT INTO facts VALUES (?, ?) {_OR_UPDATE}", name, body)

    def forget(self, pattern: str) -> None:
        self.rows("DELETE FROM facts WHERE name GLOB ?", pattern)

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
        record.id = f"{self._letter}{self._ledger.store(self._name, None, record)}"
        return record

    def save(self, record: R) -> None:
        """Only for a record with one writer, or inside the transaction that read it."""
        self._ledger.store(self._name, int(record.id[1:]), record)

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
        rows = self._ledger.rows(query if last < 0 else f"{query} ORDER BY id DESC LIMIT {last:d}", *values)
        return [self._record(number, body) for number, body in sorted(rows)]

    def last(self, condition: str = "1", *values: object) -> R | None:
        return next(iter(self.where(condition, *values, last=1)), None)

    def count(self, condition: str = "1", *values: object) -> int:
        return int(self._ledger.value(f"SELECT count(*) FROM {self._name} WHERE {condition}", *values))

    def _record(self, number: int, body: str) -> R:
        record = msgspec.json.decode(body, type=self._kind)
        record.id = f"{self._letter}{number}"
        return record


def _is_worth_a_backup(record: Record) -> bool:
    """An idle fire and the progress of a running one are not, and they are most of what is written."""
    if isinstance(record, Fire):
        return record.ended is not None and bool(record.task or record.agent)
    return True
