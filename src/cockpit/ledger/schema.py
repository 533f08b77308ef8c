"""The ledger's tables, and the way from each stored version to the next."""

import sqlite3
from contextlib import closing
from pathlib import Path

from cockpit.model.errors import Refused


def _table(name: str, *fields: str) -> str:
    """A record is one JSON body; the fields that queries use are columns derived from it."""
    columns = "".join(f", \"{field}\" AS (json_extract(body, '$.{field}'))" for field in ("at", *fields))
    return f"CREATE TABLE {name} (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL{columns})"


# MIGRATIONS[n] takes a ledger from version n to n + 1. Released entries never change.
MIGRATIONS: list[list[str]] = [
    [
        _table("tasks", "state", "key", "origin", "ended"),
        _table("plans", "task"),
        _table("candidates", "task", "commit"),
        _table("decisions", "status", "kind", "task", "key"),
        _table("fires", "loop", "task", "day", "ended", "stage", "verdict", "agent"),
        _table("matrix", "commit"),
        _table("messages", "kind", "to", "read"),
        _table("moves", "task", "state"),
        "CREATE TABLE facts (name TEXT PRIMARY KEY, body TEXT NOT NULL)",
        "CREATE INDEX tasks_state ON tasks (state)",
        "CREATE INDEX tasks_key ON tasks (key)",
        "CREATE INDEX plans_task ON plans (task)",
        "CREATE INDEX candidates_task ON candidates (task)",
        "CREATE INDEX decisions_status ON decisions (status)",
        "CREATE INDEX decisions_key ON decisions (key)",
        "CREATE INDEX fires_loop ON fires (loop)",
        "CREATE INDEX fires_task ON fires (task)",
        "CREATE INDEX fires_stage ON fires (stage)",
        "CREATE INDEX fires_running ON fires (ended) WHERE ended IS NULL",
        "CREATE INDEX fires_paid ON fires (day) WHERE agent IS NOT NULL",
        'CREATE INDEX messages_to ON messages (kind, "to", read)',
        "CREATE INDEX moves_task ON moves (task)",
    ],
]


def upgrade(db: sqlite3.Connection, path: Path) -> None:
    if _version(db, path) == len(MIGRATIONS):
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        version = _version(db, path)  # another process may have been first
        if 0 < version < len(MIGRATIONS):
            backup = path.with_name(f"{path.name}.v{version}.backup")
            with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(backup)) as copy:
                source.backup(copy)
        for statements in MIGRATIONS[version:]:
            for statement in statements:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _version(db: sqlite3.Connection, path: Path) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise Refused(
            f"{path} was written by a newer cockpit (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}); upgrade cockpit"
        )
    return version
