"""A real Apprise, and a webhook on loopback."""

import json
import os
import pty
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cockpit.ledger import locks
from cockpit.model.clock import DAY
from cockpit.model.effects import TakeProposal
from cockpit.model.records import Decision
from cockpit.tasks import decisions
from support.project import COCKPIT

SECRET = "made-up-hook-8c41d07e"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.heard.append(message)
        self.server.then()
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def hook(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hook)
    server.heard, server.status, server.then = [], 200, lambda: None
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    monkeypatch.setenv("HOOK", f"json://127.0.0.1:{server.server_port}/notifications/{SECRET}")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def project(make_project):
    return make_project('notify = ["$HOOK"]')


def ask(project, title="Which colour?"):
    decisions.ask(project.ws, Decision("question", title, TakeProposal()))


def test_each_new_decision_and_each_new_digest_is_sent_once(project, hook):
    project.add_contract(objective="Tell @everyone of my_plan")
    project.settle()
    project.fire("reviewer")
    [plan] = hook.heard
    assert plan["title"] == "cockpit, repo: 1 new decision"
    assert plan["message"].startswith("d1 plan: Tell @") and "@everyone" not in plan["message"]
    for loop in ("digest", "reviewer", "digest"):
        project.fire(loop)
    [_, page] = hook.heard
    assert "of my_plan" in page["message"] and "##" not in page["message"], "words, not Markdown"
    project.clock.offset += DAY
    project.fire("digest")
    assert [message["title"] for message in hook.heard[1:]] == ["cockpit, repo: digest"] * 2


def test_plans_that_the_supervisor_makes_in_a_row_are_one_batch(project, hook):
    for name in ("one", "two"):
        project.add_contract(name)
    with locks.hold(project.ws.lock("supervisor")):
        project.settle()
    assert [message["title"] for message in hook.heard] == ["cockpit, repo: 2 new decisions"]


def test_two_fires_side_by_side_send_one_message(project, hook):
    ask(project)
    fires = [project.spawn("fire", loop) for loop in ("implementer", "reviewer")]
    assert [fire.wait(60) for fire in fires] == [0, 0] and len(hook.heard) == 1


def test_a_fire_that_is_killed_as_it_sends_loses_no_message(project, hook):
    ask(project)
    hook.status, hook.then = 500, lambda: fire.kill()
    fire = project.spawn("fire", "reviewer")
    assert fire.wait(60) == -9
    hook.status = 200
    project.fire("reviewer")
    assert len(hook.heard) == 1


def test_a_failure_stops_nothing_leaks_nothing_and_is_made_up_for(project, hook):
    hook.status = 500
    project.script(planner=f"echo notifications {SECRET}\n" + (project.shared / "planner.sh").read_text())
    project.add()
    fire = project.fire("implementer")
    assert project.decision("plan") and any(
        line.startswith("notify: $HOOK:") for line in project.fires()[0].trail
    )
    assert "notifications [notify]" in project.ws.log_path(fire.id).read_text()
    files = [path for path in project.ws.state_dir.rglob("*") if path.is_file()]
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
    assert "! notify $HOOK: the service did not take it" in project.cli("status").out
    assert "✗ notify $HOOK: the service did not take it" in project.cli("doctor", status=1).out
    hook.status = 200
    project.fire("reviewer")
    assert not hook.heard
    project.clock.offset += 61
    project.fire("reviewer")
    assert len(hook.heard) == 1 and "notify" not in project.cli("status").out


def test_the_desktop_gets_plain_words_though_another_target_is_broken(make_project, tmp_path, monkeypatch):
    project = make_project('notify = ["$UNSET", "desktop"]')
    for program in ("notify-send", "osascript"):
        (tmp_path / program).write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >>{tmp_path}/shown\n')
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    ask(project, "Is $(this) <b>bold</b>?")
    project.fire("reviewer")
    shown = (tmp_path / "shown").read_text()
    assert "--\ncockpit, repo: 1 new decision\nd1 question: Is $(this) " in shown and "<b>" not in shown


def test_the_bell_rings_in_the_terminal(make_project):
    project = make_project('notify = ["bell"]')
    ask(project)
    screen, terminal = pty.openpty()
    subprocess.run([*COCKPIT, "-C", project.root, "fire", "reviewer"], stderr=terminal, check=True)
    os.write(terminal, b".")
    heard = b""
    while not heard.endswith(b"."):
        heard += os.read(screen, 100)
    os.close(screen)
    os.close(terminal)
    assert heard == b"\a."
