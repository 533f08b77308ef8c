"""What cockpit does about [workers] before it has joined any cluster."""

import socket
import subprocess
import sys

import pytest

from cockpit.agents import logins, staying_home
from cockpit.box.workers.seat import Seat
from cockpit.config.schema import Agent
from cockpit.model.errors import Unavailable
from cockpit.operator.setup import doctor
from cockpit.workspace.trail import SILENT
from cockpit.workspace.worktrees.remote import seats, shipping
from support.project import needs_box
from support.real_agents import KEY

pytestmark = needs_box


@pytest.fixture
def silent_address():
    """A port of the test's own on which nothing listens."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{taken.getsockname()[1]}"


def test_with_no_cluster_in_reach_tasks_wait_say_why_and_use_no_attempt(make_project, silent_address):
    project = make_project({"workers": {"ray": silent_address}})
    ids = [project.add("One"), project.add("Two")]
    project.settle()
    assert len(project.fires()) == 1 and not project.inbox() and not project.prompts("planner")
    assert project.cli("task", "list").out.count(f"no cluster answers at {silent_address}") == 2
    assert [project.task(id).tally.retries for id in ids] == [{}, {}]
    assert "implementer" not in project.due()
    on_screen = doctor.examine_for_the_screen(project.ws, SILENT)
    assert [result.name for result in on_screen if "no cluster answers" in result.detail] == ["workers"]

    project.configure({})
    project.clock.offset += 61
    project.settle()
    assert [project.state(id) for id in ids] == ["plan-review", "plan-review"]


def test_a_head_beyond_loopback_is_refused_without_tls_before_any_connection(make_project):
    project = make_project({"workers": {"ray": "head.invalid:6379"}})
    assert "needs TLS" in project.cli("workers", status=1).err


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"workers": {"ray": "127.0.0.1"}}, "with its port"),
        ({"workers": {"cpus": 2}}, "ray"),
        ({"workers": {"ray": "127.0.0.1:6379", "cpus": 0}}, "cpus"),
        ({"workers": {"ray": "127.0.0.1:6379"}, "box": {"enabled": False}}, "needs the box"),
    ],
)
def test_a_faulty_table_is_named(make_project, config, said):
    assert said in make_project(config).cli("workers", status=2).err


def test_without_the_key_a_task_ships_and_ray_is_never_imported(project):
    project.add_contract()
    project.settle()
    project.approve("plan", "--ship")
    fire = "import sys; from cockpit.cli import main\ntry: main()\nfinally: assert 'ray' not in sys.modules"
    for words in (["fire", "implementer"], ["fire", "reviewer"], ["workers"]):
        done = subprocess.run([sys.executable, "-c", fire, "-C", project.root, *words], capture_output=True)
        assert done.returncode == 0, done.stderr
    assert all(fire.worker is None for fire in project.fires()) and project.prompts("evaluator")


def test_only_an_agent_whose_box_needs_no_secret_may_leave():
    with_key = {"ANTHROPIC_API_KEY": KEY}
    assert staying_home.why(Agent("claude", env=with_key)) is None
    assert "SENTRY_TOKEN" in staying_home.why(Agent("claude", env={**with_key, "SENTRY_TOKEN": "made-up-1"}))
    assert "without the gateway" in staying_home.why(Agent("claude", env={"CLAUDE_CODE_OAUTH_TOKEN": KEY}))
    logins.folder("claude").mkdir(parents=True)
    assert "without the gateway" in staying_home.why(Agent("claude"))


def test_a_login_and_an_agents_own_key_in_a_copied_file_are_withheld(make_project, monkeypatch):
    config = {"copy": [".env"], "agents": {"second": {"kind": "claude", "pass_env": ["ACME_API_KEY"]}}}
    project = make_project(config, files={".gitignore": ".env\n"})
    names = ["CLAUDE_CODE_OAUTH_TOKEN", "ACME_API_KEY", "DATABASE_PASSWORD"]
    (project.root / ".env").write_text("".join(f"{name}=made-up-{n}-x7Q\n" for n, name in enumerate(names)))
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "made-up-login-1")
    found = set(seats.withheld(project.ws))
    assert {b"made-up-0-x7Q", b"made-up-1-x7Q", b"made-up-login-1"} <= found and b"made-up-2-x7Q" not in found


def test_no_commit_is_sent_while_the_config_holds_a_key(make_project):
    ws = make_project({"agents": {"second": {"kind": "claude", "env": {"ANTHROPIC_API_KEY": KEY}}}}).ws
    seat = Seat.__new__(Seat)  # It has no line to a worker, so any call would fail.
    seat.withheld = seats.withheld(ws)
    with pytest.raises(Unavailable, match="ANTHROPIC_API_KEY would reach a worker"):
        shipping.send_commit(ws.git, seat, None, shipping.project(ws), ws.tip())


def test_a_project_with_submodules_stays_at_home(make_project, silent_address):
    project = make_project({"workers": {"ray": silent_address}}, files={".gitmodules": ""})
    project.add()
    project.ship()
    assert project.state() == "shipped" and "has submodules" in project.cli("doctor", status=None).out
