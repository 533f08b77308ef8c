"""The pieces that need no real agent."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from cockpit.agents import big_json, printed, registry, side_effects
from cockpit.agents.journal import Journal
from cockpit.config.schema import Agent
from cockpit.model.events import ToolCall, ToolResult, Turn
from cockpit.model.redaction import Redactor
from cockpit.operator.views import thrash_replay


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
    assert side_effects.only_reads(command)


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
    assert not side_effects.only_reads(command)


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


def test_only_what_is_too_large_is_thinned():
    text = "\\" * 30_000 + "\\ud83d 😀"
    names = {str(number): 1 for number in range(5000)}
    line = json.dumps(
        {"text": text, "list": [[1]] * 5000, "names": names, "last": ["\ud83d", {"a": "\ude00"}]}
    )
    value = big_json.load(line.encode(), parts=5000)
    assert (value["text"], value["last"]) == (text, ["?", {"a": "?"}])
    assert (value["list"], list(value["names"])) == ([[1]] * 100, list(names)[:100])
    assert big_json.load(line.encode())["names"] == names


def test_a_replay_reads_them_too(tmp_path):
    call = {"type": "tool_call", "id": None, "tool": "bash", "kind": "execute", "args": {"command": "make"}}
    result = {"type": "tool_result", "id": None, "error": 1, "output": "failed"}
    (tmp_path / "run").write_text(f"{json.dumps(call)}\n{json.dumps(result)}\n" * 12)
    assert thrash_replay.alarms(tmp_path / "run")


def test_any_agents_long_list_is_cut_in_the_log():
    logged = Journal(lambda _: None, Redactor()).event(ToolCall(args={"a": [[1]] * 50_000, "command": "ls"}))
    assert (logged.args["a"][-1], logged.args["command"]) == ("[… 40,002 items cut …]", "ls")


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
    adapters = sorted(map(registry.named, registry.ADAPTERS), key=lambda adapter: not adapter.ready)
    agents = [adapter.abilities for adapter in adapters]
    rows = [["", *(agent.title for agent in agents)], ["---"] * (len(agents) + 1)]
    rows += [[topic, *(agent.facts()[topic] for agent in agents)] for topic in agents[0].facts()]
    notes = [f"- **{agent.title}.** {' '.join(agent.caveats)}" for agent in agents if agent.caveats]
    notes += ["", "Without the gateway, also:", ""]
    notes += [f"- **{agent.title}.** {' '.join(agent.without_gateway)}" for agent in agents]
    declared = "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", *notes])
    assert declared in (Path(__file__).parents[2] / "docs/agents.md").read_text(), f"paste in:\n{declared}"


def test_a_command_that_is_seen_halfway_through_a_write_counts_once():
    looks = iter([{"a.txt"}, {"a.txt"}])
    effects = side_effects.SideEffects(lambda: next(looks))
    effects.began(ToolCall(id=1, kind="execute"), [])
    effects.look()
    effects.ended(ToolResult(id=1))
    effects.began(ToolCall(id=2, kind="execute"), [])
    effects.look()
    effects.blame()
    assert effects.count == 1
