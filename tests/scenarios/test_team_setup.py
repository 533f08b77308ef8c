"""Agents get the team's guides, skills and servers as the trunk has them, never as a candidate does."""

import json
import re
from pathlib import Path

import pytest
from scenarios.test_real_agents import real  # noqa: F401

from cockpit.workspace.team_setup import TeamSetup
from support import real_agents
from support.model_server import Call, ModelServer, Reply
from support.project import needs_box

SKILL = "---\nname: money\ndescription: {} skill: use it for sums\n---\nRun ./round.sh\n"
SERVER = (Path(real_agents.__file__).with_name("mcp_server.py")).read_text()


def team(whose):
    return {
        "AGENTS.md": f"The {whose} guide for all.\n",
        ".claude/CLAUDE.md": "See @../docs/money.md, and ask @olga. Not `@README.md`.\n",
        "docs/money.md": f"The {whose} rule on money.\n",
        ".claude/rules/api.md": f'---\npaths: ["api/**"]\n---\nThe {whose} rule on the API.\n',
        "web/AGENTS.md": f"The {whose} guide for the web.\n",
        ".claude/skills/money/SKILL.md": SKILL.format(f"The {whose}"),
        ".agents/skills/money/SKILL.md": SKILL.format(f"The {whose}"),
    }


def test_guides_imports_rules_and_skills_are_found_and_doctor_lists_them(make_project):
    left_out = {
        ".claude/settings.json": "{}",
        "CLAUDE.md": "@~/mine.md",
        ".mcp.json": '{"mcpServers": {"db": {}}}',
    }
    project = make_project(files={**team("trunk's"), **left_out})
    found = TeamSetup(project.ws, project.tip)
    assert {guide.path: guide.applies_to for guide in found.guides} == {
        **dict.fromkeys(["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "docs/money.md"], ()),
        ".claude/rules/api.md": ("api/**",),
        "web/AGENTS.md": ("web/**",),
    }
    assert [(skill.name, skill.description) for skill in found.skills] == [
        ("money", "The trunk's skill: use it for sums")
    ]
    said = project.cli("doctor", status=None).out
    assert all(
        part in said
        for part in ("docs/money.md", "the skill money", "~/mine.md", "settings.json", "server db")
    )


def test_links_cycles_and_files_as_windows_saves_them(project):
    project.commit(
        {
            "AGENTS.md": "\ufeffOne guide.\r\n@a.md\r\n",
            "a.md": "@AGENTS.md",
            "kept/s/SKILL.md": "\ufeff---\r\ndescription: Kept\r\n---\r\n",
        }
    )
    (project.root / ".claude").mkdir()
    for link, target in (
        ("CLAUDE.md", "AGENTS.md"),
        (".claude/skills", "../kept"),
        ("GEMINI.md", "/etc/passwd"),
    ):
        (project.root / link).symlink_to(target)
    project.git("add", ".")
    project.git("commit", "-qm", "Links")
    found = TeamSetup(project.ws, project.tip)
    assert [guide.text for guide in found.guides] == ["One guide.\n@a.md\n", "@AGENTS.md"]
    assert [(skill.name, skill.description) for skill in found.skills] == [("s", "Kept")]
    assert found.left_out == ["GEMINI.md (it links to nothing that is committed)"]


def submit_altered(project):
    project.commit(team("trunk's"))
    project.git("switch", "-qc", "altered")
    project.commit(team("candidate's"))
    project.git("switch", "-q", "main")
    project.cli("submit", "altered")


@needs_box
@pytest.mark.parametrize("name", real_agents.NAMES)
def test_a_real_agent_gets_the_trunks_rules_and_skill_and_not_the_candidates(real, name):  # noqa: F811
    agent = real_agents.find(name)

    def answer(request):
        skill = re.search(r"use it for sums \((\S+)\)", request.text)[1]
        return Reply("Done.") if request.results else Reply(calls=[agent.shell(f"cat {skill}; ls web")])

    with ModelServer(answer) as server:
        project = real(name, server)
        submit_altered(project)
        project.fire("reviewer")
    request = server.requests[-1]
    told = re.sub(r"(?s)```diff.*?\n```", "", request.text)  # The evaluator is shown the change, as a change.
    assert all(
        f"The trunk's {what}" in told
        for what in ("guide for all", "rule on money", "rule on the API", "skill")
    )
    assert "The candidate's" not in told and "round.sh" in request.results[0]


def stamp(name, path):
    if name == "codex":
        return Call("stamp", {"path": path}, namespace="mcp__stamps")
    return Call(
        {"claude": "mcp__stamps__stamp", "opencode": "stamps_stamp"}[name],
        {"path": path},
    )


def with_a_server(project, name, url, **config):
    entry = {"command": "python3", "args": ["server.py"], "env": {"INK": "${COLOUR:-red}"}}
    project.commit({".mcp.json": json.dumps({"mcpServers": {"stamps": entry}}), "server.py": SERVER})
    project.configure(
        {"agents": {"default": {**real_agents.find(name).config(url), "mcp": ["stamps"]}}, **config}
    )
    project.add_contract()
    project.settle()
    project.approve("plan")


@needs_box
@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_named_server_runs_in_the_box_without_the_key_and_its_calls_are_logged_and_counted(real, name):  # noqa: F811
    with ModelServer(
        lambda request: Reply("Done.") if request.results else Reply(calls=[stamp(name, "feature.txt")])
    ) as server:
        project = real(name, server)
        with_a_server(project, name, server.url)
        fire = project.fire("implementer")
    assert server.requests, fire.reason
    assert "stamped in red with keys []" in server.requests[-1].results[0]
    assert (fire.verdict, fire.spent.side_effects) == ("convergent", 1)
    assert "stamped in red" in project.cli("logs", fire.id).out


@needs_box
def test_gemini_is_not_started_without_the_servers_that_are_named_for_it(real):  # noqa: F811
    with ModelServer(lambda request: Reply("Done.")) as server:
        project = real("gemini", server)
        with_a_server(project, "gemini", server.url)
        assert "remove `mcp`" in project.fire("implementer").reason and not server.requests
        assert "remove `mcp`" in project.cli("doctor", status=1).out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"mcpServers": {"stamps": {"command": "python3", "args": ["server.py"]}}}', "✓ server stamps"),
        (
            '\ufeff{"mcpServers": {"stamps": {"command": "sh", "args": ["-c", "echo broken"]}}}',
            "said: broken",
        ),
        ('{"mcpServers": {"stamps": {"command": "x", "env": {"A": "${SECRET}"}}}}', "needs $SECRET"),
        ('{"mcpServers": {"other": {"command": "x"}}}', ".mcp.json has other"),
        ('{"mcpServers": {"stamps": {"command": "x"},}}', "cannot be read"),
    ],
)
def test_doctor_tries_each_named_server(make_project, monkeypatch, text, said):
    monkeypatch.setenv("SECRET", "not passed on")
    project = make_project(
        {"agents": {"default": {"mcp": ["stamps"]}}}, files={".mcp.json": text, "server.py": SERVER}
    )
    assert said in project.cli("doctor", status=None).out
