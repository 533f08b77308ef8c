"""Programs that bend a protocol in ways that the real agents do not."""

import json
import sys
import tracemalloc

from cockpit.agents import registry
from cockpit.model.events import Output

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
        open("made", "w")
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


STARTED = r"""
import json, sys, time
def send(**message): print(json.dumps(message), flush=True)
def update(name, **more): send(method="session/update", params={"update": {"sessionUpdate": name, **more}})
for _ in range(2):
    send(id=json.loads(input())["id"], result={"sessionId": "s"})
prompt = json.loads(input())
"""


def acp_agent(script):
    return {"kind": "acp", "command": [sys.executable, "-c", STARTED + script]}


def test_one_that_goes_on_past_its_budget_gets_no_grace(rig, monkeypatch):
    monkeypatch.setattr(registry.named("acp"), "grace", 3600)
    deaf = """
for number in "123": update("tool_call", toolCallId=number, title=number, status="completed")
time.sleep(60)
open("outlived", "w")
"""
    assert "turns (3 of 2)" in rig.run(acp_agent(deaf), turns=2).stop.detail
    assert not (rig.tree.path / "outlived").exists()


def test_a_request_with_millions_of_items_is_answered_within_bounded_memory(rig):
    script = """
call = {"toolCallId": "1", "kind": "edit", "rawInput": {"lines": "MANY", "path": "protected/rules.txt"}}
options = [{"kind": "allow_once", "optionId": "yes"}, {"kind": "reject_once", "optionId": "no"}]
line = json.dumps({"params": {"toolCall": call, "options": options}, "method": "session/request_permission", "id": 1})
print(line.replace('"MANY"', "[" + "[1]," * 2_000_000 + "1]"), flush=True)
update("agent_message_chunk", content={"text": json.loads(input())["result"]["outcome"]["optionId"]})
send(id=prompt["id"], result={"stopReason": "end_turn"})
"""
    tracemalloc.start()
    ending = rig.run(acp_agent(script))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (ending.stop, ending.progress.last_words) == (None, "no")
    assert peak < 100e6


def test_a_program_that_does_not_speak_its_protocol(rig):
    config = {
        "kind": "codex",
        "command": ["sh", "-c", "echo unknown flag >&2"],
        "env": {"OPENAI_API_KEY": "x"},
    }
    assert rig.run(config).stop.shape == "crash"
    assert rig.check_login(config).status == "fail"
    assert rig.check_login({"kind": "command", "command": ["touch", "ran"]}).status == "unknown"
    assert not (rig.tree.path / "ran").exists()


def test_words_after_a_refusal_that_ends_the_turn_are_no_last_reply(rig, monkeypatch):
    monkeypatch.setattr(registry.named("acp"), "refusal_ends_turn", True)
    script = """
call = {"toolCallId": "1", "kind": "edit", "locations": [{"path": "protected/rules.txt"}]}
send(id=1, method="session/request_permission", params={"toolCall": call, "options": []})
input()
update("tool_call_update", toolCallId="1", status="failed")
update("agent_message_chunk", content={"text": "That should do it."})
send(id=prompt["id"], result={"stopReason": "end_turn"})
prompt = json.loads(input())
update("agent_message_chunk", content=prompt["params"]["prompt"][0])
send(id=prompt["id"], result={"stopReason": "end_turn"})
"""
    ending = rig.run(acp_agent(script))
    assert ending.stop is None and "that path is protected" in ending.progress.last_words
