"""The pieces that need no real agent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cockpit.agents import abilities, effects, printed, registry
from cockpit.agents.home import private_home
from cockpit.agents.journal import Journal
from cockpit.config.schema import Agent
from cockpit.model.events import Output, ToolCall, ToolResult, Turn
from cockpit.model.redaction import Redactor
from cockpit.model.spend import Caps, Spent
from cockpit.operator import replay
from cockpit.rules import budget
from support.agent_rig import put


@pytest.mark.parametrize(
    "command",
    [
        "ls -la",
        "grep -E 'a|b' x",
        "git --no-pager log -3",
        "/bin/bash -lc 'cat a'",
        "sed -n 1,9p a",
        ["git", "diff"],
    ],
)
def test_plainly_read_only(command):
    assert effects.only_reads(command)


@pytest.mark.parametrize(
    "command",
    [
        *(
            "pytest",
            "ls > a",
            "ls; rm a",
            "ls&&rm a",
            "cat a|sh",
            "ls\nrm a",
            "echo $(rm a)",
            'echo "`rm a`"',
        ),
        *("find . -delete", "git diff --output=a", "git commit", "sed -n 1p -i a", "./ls", "cat <(rm a)"),
        *("bash -c 'rm a'", "ls 'open", "ls #\nrm a", "", None),
    ],
)
def test_anything_else_is_a_side_effect(command):
    assert not effects.only_reads(command)


@pytest.mark.parametrize(
    ("line", "event"),
    [
        (b'{"type": "turn", "text": null, "at": "noon"}', Turn()),
        (b'{"type": "turn", "text": "\xff \\ud83d"}', Turn(text="\ufffd ?")),
        (b'{"type": "tool_call", "id": 1.0, "kind": null, "args": null}', ToolCall(id=1)),
        (b'{"type": "tool_call", "args": "{\\"a\\": 1}"}', ToolCall(args={"a": 1})),
        (b'{"type": "tool_call", "args": ["ls"]}', ToolCall(args={"value": ["ls"]})),
        (b'{"type": "tool_result", "error": "no file", "output": [1]}', ToolResult(error=True, output="[1]")),
        (b'{"type": "tool_result", "error": null, "exit_code": "-9"}', ToolResult(exit_code=-9)),
        (b'{"type": "note", "inner": {"type": "turn"}}', None),
    ],
)
def test_events_are_read_as_programs_print_them(line, event):
    assert printed.decode(line) == (event, "")


def test_a_replay_reads_them_too(tmp_path):
    call = {"type": "tool_call", "id": None, "tool": "bash", "kind": "execute", "args": {"command": "make"}}
    result = {"type": "tool_result", "id": None, "error": 1, "output": "failed"}
    (tmp_path / "run").write_text(f"{json.dumps(call)}\n{json.dumps(result)}\n" * 12)
    assert replay.alarms(tmp_path / "run")


def test_any_agents_long_list_is_cut_in_the_log():
    logged = Journal(lambda _: None, Redactor()).event(ToolCall(args={"a": [[1]] * 50_000, "command": "ls"}))
    assert (logged.args["a"][-1], logged.args["command"]) == ("[… 40,002 items cut …]", "ls")


def test_most_of_a_request_is_no_room():
    spent = Spent(tokens=500, cost=0.5, largest_tokens=100, largest_cost=0.1)
    caps = [Caps(9, tokens, 9, cost, 9) for tokens, cost in [(600, 0.6), (599, 0.6), (600, 0.59)]]
    assert [budget.no_room(spent, each) for each in caps] == [None, "tokens", "cost"]


def test_models_by_size():
    assert registry.model_name(Agent(), "large") == "opus"
    assert registry.model_name(Agent(small="mine"), "small") == "mine"
    assert registry.model_name(Agent(), "by-name") == "by-name"
    assert registry.model_name(Agent(kind="command", command=["x"]), "small") is None


@pytest.mark.parametrize(
    ("command", "title"),
    [
        (["npx", "-y", "@google/gemini-cli"], "Gemini CLI"),
        (["/opt/opencode"], "opencode"),
        (["codex-acp"], "Other ACP"),
    ],
)
def test_an_acp_program_is_known_by_its_name(command, title):
    assert registry.abilities(Agent(kind="acp", command=command)).title == title


def test_detect_takes_the_first_that_is_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name, expected in [("command", None), ("opencode", ["opencode", "acp"]), ("codex", [])]:
        (tmp_path / name).touch(0o755)
        found = registry.detect()
        assert (found and found.command) == expected


def test_adapters_and_prices_are_imported_only_when_used():
    code = "import sys, cockpit.agents.run; print([m for m in sys.modules if 'genai' in m or 'claude' in m])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_the_manual_says_what_the_adapters_declare():
    declared = abilities.manual([registry.named(name).abilities for name in registry.ADAPTERS])
    assert declared in (Path(__file__).parents[2] / "docs/agents.md").read_text(), f"paste in:\n{declared}"


def test_a_refreshed_login_travels_both_ways_and_nothing_else_does(tmp_path):
    original, redactor = tmp_path / "auth.json", Redactor()
    original.write_text('{"token": "first-token"}')
    with private_home(tmp_path, redactor) as home:
        home.share_login("state/auth.json", original)
        copy = home.path / "state/auth.json"
        original.write_text('{"token": "second-token"}')
        home.sync()
        assert "second-token" in copy.read_text()
        for damage in ("", '{"token": "half', "{}", '{"token": "x", "other": {"type": "wellknown"}}'):
            copy.write_text(damage)
            home.sync()
            assert "second-token" in original.read_text()
        copy.write_text('{"token": "third-token"}')
    assert "third-token" in original.read_text() and original.stat().st_mode & 0o077 == 0
    assert redactor.text("first-token second-token third-token") == "[token] [token] [token]"
    assert os.listdir(tmp_path) == ["auth.json"]


def test_a_login_is_not_written_through_a_link(tmp_path):
    put(tmp_path, {"auth.json": '{"token": "first-token"}', "elsewhere/keep": ""})
    with private_home(tmp_path, Redactor()) as home:
        home.share_login("state/auth.json", tmp_path / "auth.json")
        (home.path / "state").rename(home.path / "moved")
        (home.path / "state").symlink_to(tmp_path / "elsewhere")
        (tmp_path / "auth.json").write_text('{"token": "second-token"}')
    assert os.listdir(tmp_path / "elsewhere") == ["keep"]


UNKNOWN_ACP_AGENT = r"""
import json, sys, time
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def update(name, **more): send(method="session/update", params={"update": {"sessionUpdate": name, **more}})
for line in sys.stdin:
    asked = json.loads(line)
    if asked.get("method") == "session/prompt":
        update("something_new")
        update("tool_call")
        send(id="x", method="terminal/create", params={})
        assert "error" in json.loads(input())
        call = {"toolCallId": "1", "kind": "delete", "locations": [{"path": "protected/rules.txt"}]}
        options = [{"kind": "allow_once", "optionId": "y"}, {"kind": "reject_once", "optionId": "n"}]
        send(id="y", method="session/request_permission", params={"toolCall": call, "options": options})
        choice = json.loads(input())["result"]["outcome"]["optionId"]
        update("tool_call_update", toolCallId="1", status="failed")
        update("tool_call", toolCallId="2", kind="execute", title="make", status="completed")
        update("agent_message_chunk", content={"type": "text", "text": "chose " + choice + " \ud83d"})
        update("usage_update", used=1, size=9, cost={"amount": 0.25, "currency": "USD"})
        usage = {"inputTokens": 70, "outputTokens": 7}
        send(id=asked["id"], result={"stopReason": "end_turn", "usage": usage})
        time.sleep(100)
    send(id=asked["id"], result={"sessionId": "s"})
"""


def test_an_unknown_acp_agent_that_says_odd_things_and_never_exits(rig, monkeypatch):
    monkeypatch.setattr(registry.named("acp"), "grace", 0.3)
    config = {"kind": "acp", "command": [sys.executable, "-c", UNKNOWN_ACP_AGENT]}
    ending = rig.run(config)
    spent = ending.progress.spent
    assert (ending.stop, ending.progress.last_words) == (None, "chose n ?")
    assert (spent.tokens, spent.cost, spent.side_effects) == (77, 0.25, 1)
    assert len([json.loads(line.text) for line in rig.watcher.of(Output)]) == 3
    assert rig.check_login(config).status == "unknown"


DEAF_ACP_AGENT = r"""
import itertools, json, time
def send(**message): print(json.dumps(message), flush=True)
for _ in range(2):
    send(id=json.loads(input())["id"], result={"sessionId": "s"})
input()
for number in itertools.count():
    call = {"toolCallId": str(number), "title": str(number), "status": "completed"}
    send(method="session/update", params={"update": {"sessionUpdate": "tool_call", **call}})
    time.sleep(0.1)
"""


def test_one_that_goes_on_past_its_budget_gets_no_grace(rig):
    ending = rig.run({"kind": "acp", "command": [sys.executable, "-c", DEAF_ACP_AGENT]}, turns=2)
    turns = ending.progress.spent.turns
    assert 3 <= turns <= 8 and f"({turns} of 2)" in ending.stop.detail


def test_a_program_that_does_not_speak_its_protocol(rig):
    config = {"kind": "codex", "command": ["sh", "-c", "echo unknown flag >&2"]}
    assert rig.run(config).stop.shape == "crash"
    assert rig.check_login(config).status == "fail"
    assert rig.check_login({"kind": "command", "command": ["touch", "ran"]}).status == "unknown"
    assert not (rig.tree.path / "ran").exists()
