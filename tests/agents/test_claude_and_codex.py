"""What only these two can do: exact caps, subscriptions, and reset times."""

import json
import os
import time

import pytest

from cockpit.agents import meter
from cockpit.agents.claude import Claude
from cockpit.config.schema import Agent
from cockpit.model.spend import Window
from support import real_agents
from support.agent_rig import put
from support.model_server import Call, Failure, ModelServer, Reply, Silence, in_order

EACH = 0.00381  # dollars for one scripted request
TOKEN = "made-up-subscription-token"


@pytest.fixture
def claude(rig):
    return real_agents.find("claude")


@pytest.fixture
def codex(rig):
    found = real_agents.find("codex")
    rig.prepare(found)
    return found


@pytest.mark.parametrize(("name", "cap"), [("turns", 5), ("tokens", 6 * 1050 - 1), ("cost", 5 * EACH)])
def test_claude_spends_up_to_the_cap_and_never_past_it(rig, claude, name, cap):
    with ModelServer(lambda request: Reply(calls=[claude.shell(f"touch {request.number}.made")])) as server:
        ending = rig.run(claude.config(server.url), **{name: cap})
    assert ending.stop.budget == name
    assert getattr(server, name) <= cap + 1e-9
    assert len(server.requests) == len(list(rig.tree.path.glob("*.made"))) == 5
    assert server.requests[-1].text.count("most of this run's budget") <= 1
    assert len(rig.watcher.notes("budget")) == ("most of this run's budget" in server.requests[-1].text)


@pytest.mark.parametrize(
    ("last", "name", "cap"),
    [(Reply(), "cost", 2.2 * EACH), (Reply("And so", cut_off=True), "turns", 2)],
    ids=["empty", "cut-off"],
)
def test_claude_is_killed_at_a_request_that_no_hook_holds(rig, claude, last, name, cap):
    def script(request):
        # The kill is a race; lost, it still comes before the reply.
        return [Reply(calls=[claude.shell("ls")]), last, Silence()][min(request.number, 2)]

    with ModelServer(script) as server:
        ending = rig.run(claude.config(server.url), **{name: cap})
    assert ending.stop.budget == name
    assert (ending.progress.spent.turns, ending.progress.spent.cost) == (2, pytest.approx(2 * EACH))


@pytest.mark.parametrize("text", ["", "Trying again."])
def test_codex_is_stopped_when_it_calls_only_unknown_tools(rig, codex, monkeypatch, text):
    price, priced_after = meter.price, []

    def watched(*arguments):
        priced_after.append(len(server.requests))
        return price(*arguments)

    monkeypatch.setattr(meter, "price", watched)
    with ModelServer(
        lambda asked: Reply(text, [Call("absent", {})]) if asked.number < 4 else Silence()
    ) as server:
        ending = rig.run(codex.config(server.url), turns=2)
    assert f"turns ({ending.progress.spent.turns} of 2)" in ending.stop.detail
    assert priced_after[0] == 0  # the first look-up is slow, and Codex would run on unwatched


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_finishing_on_the_last_allowed_turn_is_finishing(rig, name):
    agent = real_agents.find(name)
    rig.prepare(agent)
    script = in_order(Reply(calls=[agent.shell("touch b")]), Reply("Done.", output_tokens=5000))
    with ModelServer(script) as server:
        assert rig.run(agent.config(server.url), turns=2, tokens=2100).stop is None
    assert len(server.requests) == 2


def test_a_link_does_not_hide_a_protected_path(rig, claude):
    (rig.tree.path / "open").symlink_to("protected")
    (rig.tree.tmp / "scratch").symlink_to(rig.tree.path / "protected")
    calls = [claude.write("open/new", "x"), claude.write(rig.tree.tmp / "scratch/new", "x")]
    with ModelServer(in_order(Reply(calls=calls), Reply("Done."))) as server:
        assert rig.run(claude.config(server.url)).stop is None
    assert len(rig.watcher.notes("denied")) == 2
    assert not (rig.tree.path / "protected/new").exists()


def test_claude_without_its_hooks_changes_nothing(rig, claude):
    with ModelServer(in_order(Reply(calls=[claude.shell("touch made")]))) as server:
        config = claude.config(server.url)
        ending = rig.run({**config, "command": [*config["command"], "--bare"]})
    assert ending.stop.shape == "setup"
    assert not (rig.tree.path / "made").exists()


@pytest.mark.parametrize(
    ("failure", "shape"),
    [
        (Failure(500, headers={"x-should-retry": "false"}), "transient"),
        (
            Failure(400, "prompt is too long: 300000 tokens > 200000 maximum", "invalid_request_error"),
            "context",
        ),
        (Failure(404, "model: nope", "not_found_error"), "setup"),
    ],
)
def test_claudes_other_failures(rig, claude, failure, shape):
    with ModelServer(in_order(failure)) as server:
        assert rig.run(claude.config(server.url)).stop.shape == shape


def test_claude_on_a_subscription(rig, claude):
    resets, login = int(time.time()) + 3600, rig.home / ".claude/.credentials.json"
    oauth = {"accessToken": TOKEN, "expiresAt": (resets + 86400) * 1000, "scopes": ["user:inference"]}
    put(rig.home, {".claude/.credentials.json": json.dumps({"claudeAiOauth": oauth})})

    def limits(status, used):
        values = {"status": status, "reset": resets, "representative-claim": "five_hour"}
        values |= {"5h-utilization": used, "5h-reset": resets, "7d-utilization": 0.1, "7d-reset": resets + 9}
        return {f"anthropic-ratelimit-unified-{name}": value for name, value in values.items()}

    refresh = 'cd "$CLAUDE_CONFIG_DIR"; sed s/made-up/renewed/ .credentials.json > t; mv t .credentials.json'
    script = in_order(
        Reply(calls=[claude.shell(f"{refresh}; cat .credentials.json")], headers=limits("allowed", 0.5)),
        Failure(429, kind="rate_limit_error", headers={**limits("rejected", 1), "retry-after": "3600"}),
    )
    with ModelServer(script) as server:
        config = claude.config(server.url)
        del config["env"]["ANTHROPIC_API_KEY"]
        assert Claude.on_subscription(Agent())
        assert rig.check_login(config).status == "pass"
        ending = rig.run(config)
    assert server.requests[0].headers["authorization"] == f"Bearer {TOKEN}"
    assert (ending.stop.shape, ending.stop.resets) == ("rate-limit", resets)
    assert Window(0.5, resets) in [state.window for state in rig.watcher.states]
    assert ending.progress.window == Window(1, resets)
    assert "renewed-subscription-token" in login.read_text()
    assert "subscription-token" not in rig.watcher.logged
    os.environ["ANTHROPIC_API_KEY"] = real_agents.KEY
    assert not Claude.on_subscription(Agent())


def test_codex_with_a_provider_on_its_command_line_reports_its_window(rig, codex):
    resets = int(time.time()) + 3600
    headers = {"used-percent": 100, "window-minutes": 300, "reset-at": resets}
    headers = {f"x-codex-primary-{name}": value for name, value in headers.items()}
    with ModelServer(in_order(Failure(429, kind="usage_limit_reached", headers=headers))) as server:
        provider = f'model_providers.own={{name="own",base_url="{server.url}/v1",env_key="OWN_KEY"}}'
        command = ["codex", "-c", 'model_provider="own"', "-c", provider]
        ending = rig.run(
            {"kind": "codex", "command": command, "env": {"OWN_KEY": real_agents.KEY}, "small": "gpt-5.5"}
        )
    assert (ending.stop.shape, ending.stop.resets) == ("rate-limit", resets)
    assert ending.progress.window == Window(1, resets)


def test_codex_with_only_a_key_and_its_default_model_is_gated_call_by_call(rig, codex):
    code = "for (const n of [1, 2, 3]) await tools.exec_command({cmd: `touch ${n}.made`});"
    with ModelServer(in_order(Reply(calls=[Call("exec", code)]), Reply("Done."))) as server:
        os.environ.update(OPENAI_API_KEY=real_agents.KEY, OPENAI_BASE_URL=f"{server.url}/v1")
        ending = rig.run({"kind": "codex"}, side_effects=2)
    assert ending.stop.budget == "side_effects"
    assert sorted(path.name for path in rig.tree.path.glob("*.made")) == ["1.made", "2.made"]
