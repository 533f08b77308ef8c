"""A watch misses no change, and is woken by nothing else."""

import os
import signal
import threading
import time
from contextlib import closing

import pytest
import watchfiles

from cockpit.ledger import locks
from cockpit.workspace import watch as watching
from cockpit.workspace.watch import Watch, state_paths, state_version
from support.project import wait_for

LONG = 60


@pytest.fixture
def quiet_watch():
    """Makes a watch that is listening, and has no wake-up left over from its start."""
    made = []

    def make(*paths):
        made.append(watch := Watch(*paths, live=True))
        assert watch.wait(LONG)
        wait_for(lambda: not watch.wait(0.2))
        return watch

    yield make
    for watch in made:
        watch.close()


def test_a_change_before_the_wait_is_not_missed(tmp_path, quiet_watch):
    watch = quiet_watch(tmp_path)
    (tmp_path / "STOP").touch()
    assert watch.wait(LONG)


def test_a_file_is_followed_into_folders_that_do_not_exist_yet(tmp_path, quiet_watch):
    file = tmp_path / ".git" / "fires" / "log"
    watch = quiet_watch(file)
    file.parent.mkdir(parents=True)
    assert watch.wait(LONG)
    wait_for(lambda: not watch.wait(0.2))
    file.write_text("line")
    assert watch.wait(LONG)


def test_a_write_to_the_ledger_and_a_commit_wake_it_but_reading_does_not(project, quiet_watch):
    ws = project.ws
    project.add()
    watch, seen = quiet_watch(*state_paths(ws)), state_version(ws)
    with closing(ws.for_another_thread()) as other:
        assert other.ledger.tasks.count() == 1 and not other.supervised()
        assert not locks.is_held(other.lease("reviewer"))
        assert not watch.wait_until(lambda: state_version(ws) != seen, 0.3)
    wait_for(lambda: not watch.wait(0.2))
    assert not locks.is_held(ws.lock("never-made")) and state_version(ws) == seen and not watch.wait(0.3)
    for change in (project.add, lambda: project.commit({"new": "file"})):
        seen = state_version(ws)
        change()
        assert watch.wait(LONG) and state_version(ws) != seen
        wait_for(lambda: not watch.wait(0.2))


def test_a_commit_that_can_be_read_only_after_its_event_is_still_noticed(tmp_path, quiet_watch, monkeypatch):
    monkeypatch.setattr(watching, "SLOW", LONG)
    watch, readable_at = quiet_watch(tmp_path), time.monotonic() + 0.5
    (tmp_path / "wal").touch()
    assert watch.wait_until(lambda: time.monotonic() > readable_at, LONG)
    assert time.monotonic() < readable_at + LONG / 2


def test_another_thread_or_a_signal_ends_a_wait(tmp_path, quiet_watch):
    watch = quiet_watch(tmp_path)
    before = signal.signal(signal.SIGUSR1, lambda *_: watch.poke())
    try:
        threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1]).start()
        assert watch.wait_until(lambda: False, LONG)
    finally:
        signal.signal(signal.SIGUSR1, before)
    threading.Timer(0.1, watch.close).start()
    assert watch.wait_until(lambda: False, LONG) and watch.wait(LONG)


def test_it_still_wakes_on_a_machine_that_is_out_of_inotify_instances(tmp_path, monkeypatch):
    def refuse(*paths, **options):
        raise OSError("Too many open files")

    monkeypatch.setattr(watchfiles, "watch", refuse)
    with closing(Watch(tmp_path)) as watch:
        assert watch.wait(LONG) and watch.wait(LONG) and watch.may_have_changed()


def test_a_trunk_that_moves_between_two_packings_changes_the_version(project):
    project.git("pack-refs", "--all")
    seen = state_version(project.ws)
    project.git("commit", "--allow-empty", "-m", "Later")
    project.git("pack-refs", "--all")
    assert state_version(project.ws) != seen


def test_a_folder_whose_name_is_not_utf8_still_wakes_it(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    with closing(Watch(folder, live=True)) as watch:
        (folder / "STOP").touch()
        assert watch.wait(5)
