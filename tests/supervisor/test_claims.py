"""A fire is known by a lock of its own, and no other fire takes its task while it lives."""

import threading
from contextlib import closing

from cockpit.ledger import locks
from cockpit.loops.support import running_fire
from cockpit.loops.support.running_fire import RunningFire
from cockpit.model.records import Fire, Message
from cockpit.supervisor import recovery
from support.project import wait_for


def start(ws, loop="implementer"):
    """A fire that holds no lease, as a second builder would."""
    return closing(RunningFire(ws, loop, False, lambda: None))


def take(fire):
    return fire.take_a_task()[0]


def test_a_second_fire_cannot_take_a_claimed_task_until_the_first_has_died(project):
    project.add()
    project.script(planner='touch "$SHARED/started"; sleep 600')
    first = project.spawn("fire", "implementer")
    wait_for((project.shared / "started").exists)
    with start(project.ws) as second:
        assert take(second) is None and second.record.task is None
        first.kill()
        first.wait()
        assert take(second).state == "planning"
        assert [fire.id for fire in recovery.dead_fires(project.ws)] == ["f1"]
        wait_for(lambda: not project.processes(), "every process to end")
        recovery.recover(project.ws)
        assert project.fires()[0].stop == "crash" and project.fires()[1].ended is None
        assert not project.task().tally.retries and second.halted() is None
        assert [path.parent.name for path in project.ws.state_dir.glob("fires/*/lock")] == ["f2"]


def test_a_fire_waits_for_one_of_another_loop_to_hand_its_task_on(project):
    project.add()
    with start(project.ws, "reviewer") as first, start(project.ws) as second:
        first.record.task = "t1"
        first.save()
        threading.Timer(0.3, first.close).start()
        take(second)
        assert second.record.task == "t1" and not locks.is_alive(project.ws.state_dir, first.record)


def test_a_dead_fire_does_not_pass_for_alive_while_its_loops_lease_is_held(project):
    with start(project.ws):
        assert project.json("status")["loops"][0]["state"] == "running"
    with locks.hold(project.ws.lease("implementer")):
        assert project.json("status")["loops"][0]["state"] == "idle"


def test_a_fire_that_the_first_release_left_open_has_no_lock_and_is_recovered(project):
    old = project.ws.ledger.fires.add(Fire("implementer", 0, "2026-01-01"))
    project.fire("implementer")
    assert project.ws.ledger.fires.get(old.id).stop == "crash"
    assert not list(project.ws.state_dir.glob("fires/*/lock"))


def test_a_watching_fire_leaves_a_quiet_ledger_alone_and_still_hears_a_nudge_and_stop(project, monkeypatch):
    monkeypatch.setattr(running_fire, "WATCH_AFTER", 0)
    ws, statements = project.ws, []
    with start(ws) as fire:
        ws.ledger.db.set_trace_callback(statements.append)

        def reads_nothing():
            statements.clear()
            return not any(fire.halted() for _ in range(100)) and not statements

        wait_for(reads_nothing)
        ws.ledger.messages.add(Message("nudge", "Go left", fire.record.id))
        wait_for(lambda: fire.nudges())
        fire.mark_read(fire.nudges())
        assert fire.nudges() == []
        ws.stop_file.touch()
        wait_for(lambda: fire.halted() == "stopped by the STOP file")
