"""Making a hub, the view over its projects, and the account that they share."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from cockpit.git.commands import Git
from cockpit.model.clock import DAY
from cockpit.operator.views import projects
from cockpit.tasks.budget import spending
from support.project import PLAN, event, wait_for


def test_a_new_hub_works_as_made_with_the_agents_of_the_project_that_made_it(project, tmp_path):
    place = tmp_path / "my hub"
    project.cli("hub", "init", place)
    assert "not empty" in project.cli("hub", "init", place, status=2).err
    assert project.cli("-C", place, "hub", "add", project.root).out == "repo\n"
    assert [one["name"] for one in project.json("hub", "projects")] == ["my hub", "repo"]
    assert "1 pass" in project.cli("-C", place, "fire", "checks").out
    assert "agent.sh" in (place / "cockpit.toml").read_text()
    assert json.loads(project.cli("-C", place, "status", "--json").out)["level"] == 0


def test_a_project_can_name_its_hub_in_its_config(hub, make_project):
    web = make_project('[hub]\npath = "../hub"', name="web")
    assert "does not list it" in web.cli("status").out
    web.cli("hub", "add", web.root)
    assert "export" not in web.cli("status").out and [one.name for one in projects.listed(hub.ws)][1] == "web"
    assert "hub.path" in web.cli("hub", "leave", status=1).err


def test_adding_and_removing_refuses_in_one_line_what_would_confuse(hub, join, make_project, tmp_path):
    web, other = join("web"), make_project(name="elsewhere/web")
    hub.cli("hub", "add", web.root)
    assert "--name" in hub.cli("hub", "add", other.root, status=2).err
    assert "--name" in hub.cli("hub", "add", other.root, "--name", "../x", status=2).err
    assert "itself" in hub.cli("hub", "add", hub.root, status=2).err
    assert "not a folder" in hub.cli("hub", "add", tmp_path / "nowhere", status=2).err
    assert "hub leave" in other.cli("hub", "add", web.root, "--name", "x", status=1).err
    assert "`web`" in hub.cli("hub", "remove", "wbe", status=2).err
    assert [one.name for one in projects.listed(web.ws)] == ["hub", "web"]
    hub.cli("hub", "remove", "web")
    assert [one.name for one in projects.listed(web.ws)] == ["web"]


def test_a_missing_or_broken_project_is_unknown_and_stops_no_other(hub, join):
    gone, misconfigured, damaged, well = map(join, ("gone", "misconfigured", "damaged", "well"))
    hub.configure("[hub]\ndaily_cost = 9")
    shutil.rmtree(gone.root)
    misconfigured.commit({"cockpit.toml": "not toml"})
    (damaged.ws.state_dir / "ledger.db").write_text("not a database" * 100)
    well.add()
    well.settle()
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(projects.load, projects.listed(hub.ws)))
    assert [one.state for one in found] == ["not started", "unknown", "unknown", "unknown", "not started"]
    assert [(one.name, asked.kind) for one in found for asked in one.decisions] == [("well", "plan")]
    assert found[-1].today.runs == 1 and found[-1].level == 0 and found[-1].loops[0].name == "implementer"
    assert hub.cli("hub", "projects").out.count("\n! ") == 3
    assert hub.cli("digest").out.count("(unknown)") == 3
    assert "gone" in hub.cli("hub", "export", status=1).err
    hub.cli("digest", "go", "--hash", hub.json("digest")["hash"])
    assert well.state() == "ready"
    (damaged.ws.state_dir / "ledger.db").unlink()


def test_listing_the_projects_opens_none_of_them(hub, join):
    join("web")
    hub.ws.reload()
    with mock.patch.object(Git, "call", side_effect=AssertionError("git was run")):
        assert [one.name for one in projects.listed(hub.ws)] == ["hub", "web"]


def test_the_hubs_daily_ceiling_spans_its_projects(hub, join):
    hub.configure("[hub]\ndaily_cost = 1.0")
    web, api = join("web"), join("api")
    for project in (web, api):
        project.script(planner=event("usage", input_tokens=1, output_tokens=1, cost=0.4) + PLAN)
        project.add()
        project.add("Another")
    web.fire("implementer")
    assert round(api.fire("implementer").caps.cost, 2) == 0.6
    assert "hub.daily_cost" in web.fire("implementer").reason and web.state("t2") == "queued"
    hub.clock.offset += DAY
    assert web.fire("implementer").agent


def test_a_running_fire_reserves_from_the_shared_ceiling_until_it_dies(hub, join):
    hub.configure("[hub]\ndaily_cost = 6.0")
    web, api = join("web"), join("api")
    web.script(planner="sleep 600")
    web.add()
    fire = web.spawn("fire", "implementer")
    wait_for(lambda: web.prompts("planner"))
    assert "reserved" in spending.hold(api.ws, "implementer")
    fire.kill()
    wait_for(lambda: spending.hold(api.ws, "implementer") is None)


def test_a_rate_limit_holds_every_project_on_that_account(hub, join):
    web, api = join("web"), join("api")
    elsewhere = join("elsewhere", '[agents.default]\nkind = "codex"')
    spending.note_rate_limit(web.ws, "default", hub.clock() + 600)
    api.add()
    assert "rate-limited" in api.fire("implementer").reason
    assert spending.hold(elsewhere.ws, "implementer") is None
    hub.clock.offset += 601
    assert api.fire("implementer").agent
