"""What a released cockpit stored opens whole, and what a newer one stored is refused."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from cockpit.cli import decision_json
from cockpit.ledger import locks, log, schema
from cockpit.model import limits
from cockpit.model.events import Note, Output
from cockpit.model.redaction import Redactor

TABLES = ("tasks", "plans", "candidates", "decisions", "fires", "matrix", "messages", "moves")


def restore(project, version):
    """Returns each table's records as they were stored."""
    project.ws.state_dir.mkdir()
    with closing(sqlite3.connect(project.ws.state_dir / "ledger.db")) as db:
        db.executescript(Path(__file__).with_name(f"format-{version}.sql").read_text())
        return {
            table: [json.loads(body) for (body,) in db.execute(f"SELECT body FROM {table}")]
            for table in TABLES
        }


def holds(read, stored):
    """Later versions may add fields, and may lose or change none."""
    if isinstance(stored, dict):
        return all(key == "id" or (key in read and holds(read[key], value)) for key, value in stored.items())
    return (
        len(read) == len(stored) and all(map(holds, read, stored))
        if isinstance(stored, list)
        else read == stored
    )


@pytest.mark.parametrize("version", range(1, len(schema.MIGRATIONS) + 1))
def test_a_stored_ledger_of_each_format_opens_whole(project, version):
    for table, stored in restore(project, version).items():
        records = getattr(project.ws.ledger, table).where()
        if (table, version) == ("decisions", 1):  # which stored them as they are printed
            records = list(map(decision_json.of, records))
        assert stored and holds(json.loads(msgspec.json.encode(records)), stored), table
    assert [task["state"] for task in project.json("task", "list")] == [
        "shipped",
        "dropped",
        "parked",
        "plan-review",
    ]
    assert [decision["kind"] for decision in project.json("inbox")] == ["question", "plan", "table"]
    assert (
        project.json("status")["probes"][0]["status"] == "not set up"
        and project.json("matrix")[-1]["cells"]["ms"] == 90
    )


def test_a_migration_makes_a_backup_first_and_a_failed_one_changes_nothing(project, monkeypatch):
    stored, current = restore(project, 1), schema.MIGRATIONS
    monkeypatch.setattr(schema, "MIGRATIONS", [*current, ["DELETE FROM moves", "nonsense"]])
    assert "cannot be opened" in project.cli("inbox", status=1).err
    monkeypatch.setattr(schema, "MIGRATIONS", [*current, ["DELETE FROM messages"]])
    ledger = project.ws.ledger
    assert (ledger.moves.count(), ledger.messages.count()) == (len(stored["moves"]), 0)
    with closing(sqlite3.connect(project.ws.state_dir / "ledger.db.v1.backup")) as backup:
        assert backup.execute("SELECT count(*) FROM messages").fetchone() == (len(stored["messages"]),)


def test_a_ledger_is_not_migrated_under_a_running_fire_of_the_earlier_version(project):
    restore(project, 1)
    with locks.hold(project.ws.lease("implementer")):
        assert "an earlier cockpit is still firing" in project.cli("status", status=1).err
        project.cli("stop")
    project.ws.stop_file.unlink()
    assert not (project.ws.state_dir / "ledger.db.v1.backup").exists()
    project.cli("fire", "checks")
    assert (project.ws.state_dir / "ledger.db.v1.backup").exists()


def test_a_screen_of_the_earlier_version_cannot_add_its_kind_of_decision_after_the_migration(project):
    old = json.dumps(restore(project, 1)["decisions"][0])
    with closing(sqlite3.connect(project.ws.state_dir / "ledger.db")) as earlier:
        inbox = project.json("inbox")
        with pytest.raises(sqlite3.IntegrityError, match="restart cockpit"):
            earlier.execute("INSERT INTO decisions (body) VALUES (?)", [old])
    assert project.json("inbox") == inbox


def test_a_newer_ledger_is_refused_and_left_alone(project):
    project.ws.ledger.db.execute("PRAGMA user_version = 99")
    assert "upgrade cockpit" in project.cli("task", "add", "x", status=1).err
    assert project.ws.ledger.tasks.count() == 0 and project.ws.state_dir.stat().st_mode & 0o077 == 0


def test_a_log_past_its_limit_is_cut_with_a_mark_and_keeps_the_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOG", 1000)
    events = log.EventLog(tmp_path / "log", lambda: 0, Redactor())
    for event in [*[Output(text="x" * 300)] * 50, Note(topic="verdict")]:
        events.write(event)
    events.close()
    kept = [log.read_event(line) for line in (tmp_path / "log").read_bytes().splitlines()]
    assert len(kept) == 6 and [event.topic for event in kept[-2:]] == ["cut", "verdict"]
