"""The gateway by itself, with plain HTTP requests in place of an agent."""

import base64
import io
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, IncompleteRead

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfWriter

from cockpit.agents.account import Account, routes_in
from cockpit.agents.gateway import protocols
from cockpit.agents.gateway.gateway import Gateway
from cockpit.agents.gateway.input_bound import InputBound, Text
from cockpit.agents.gateway.purse import Demand, Purse, Reservation
from cockpit.agents.gateway.serving import serving
from cockpit.box.network.network import Network
from cockpit.config.schema import Budget, FireBudget
from cockpit.model.events import Usage
from cockpit.model.hosts import Host
from cockpit.model.spend import Caps, NoRoom
from cockpit.rules.ceilings import fire_caps
from cockpit.rules.reach import Reach
from support.agent_rig import ROOMY
from support.model_server import Failure, ModelServer, Reply
from support.project import wait_for
from support.real_agents import KEY
from support.web import Site, certificate, company_proxy

SONNET, TOOLS = "claude-sonnet-4-5", [{"name": "shell"}]
REQUESTS = {
    "anthropic": ("/v1/messages", {"model": SONNET, "max_tokens": 64_000, "tools": TOOLS}),
    "responses": ("/v1/responses", {"model": "gpt-5.5", "tools": [{"type": "function"}]}),
    "chat": ("/v1/chat/completions", {"model": "gpt-5.5", "stream": True, "tools": [{"type": "function"}]}),
    "gemini": (
        "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
        {"tools": [{"functionDeclarations": TOOLS}], "generation_config": {"max_output_tokens": 60_000}},
    ),
}


class Client:
    def __init__(self, gateway):
        self.gateway, self.reports = gateway, []
        self.variables = gateway.disguised(gateway.account.variables)

    def post(self, path, body, method="POST", **headers):
        headers = {"authorization": f"Bearer {self.variables['MY_API_KEY']}", **headers}
        with closing(HTTPConnection(self.variables["MY_BASE_URL"].split("/")[2])) as connection:
            connection.request(method, path, body if isinstance(body, bytes) else json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def of(self, kind):
        self.reports += self.gateway.take_reports()
        return [report for report in self.reports if isinstance(report, kind)]


@contextmanager
def client_of(url, key=KEY, reach=(), variables=None, **caps):
    variables = {"MY_BASE_URL": url, "MY_API_KEY": key, **(variables or {})}
    network = Network(None)
    gateway = Gateway(
        Account("", variables, routes_in(variables)), network, Caps(**ROOMY | caps), lambda: True
    )
    network.reach = Reach(reach)  # It listens where the test can reach it, and then judges as if closed.
    with serving(gateway):
        yield Client(gateway)


@pytest.mark.parametrize("api", REQUESTS)
def test_each_protocol_is_metered_and_its_last_reply_is_cut_to_what_is_left(api):
    with (
        ModelServer(lambda _: Reply("Hi", output_tokens=10**6)) as server,
        client_of(server.url, cost=1) as client,
    ):
        answers = [client.post(*REQUESTS[api]) for _ in range(6)]
    assert answers[-1][0] == (400 if api in ("responses", "chat") else 402)
    assert 0.9 < server.cost <= 1 and sum(usage.cost for usage in client.of(Usage)) == pytest.approx(
        server.cost
    )
    assert client.of(NoRoom)[0].budget == "cost" and client.of(Usage)[0].cache_read_tokens == 200
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "Hi" in answers[0][1] and (api != "chat" or "usage" not in answers[0][1])


@pytest.mark.parametrize(("name", "cap"), [("turns", 7), ("tokens", 100_000), ("cost", 2)])
def test_requests_side_by_side_cannot_pass_a_cap_together(name, cap):
    with (
        ModelServer(lambda _: Reply(output_tokens=9000)) as server,
        client_of(server.url, **{name: cap}) as client,
        ThreadPoolExecutor(16) as pool,
    ):
        statuses = [
            status for status, _ in pool.map(lambda _: client.post(*REQUESTS["anthropic"]), range(40))
        ]
    assert 0.85 * cap < getattr(server, name) <= cap and statuses.count(200) == server.turns


@pytest.mark.parametrize("api", REQUESTS)
def test_a_cut_stream_is_cut_for_the_agent_too_and_costs_its_reservation(api):
    reply = Reply("Hi", output_tokens=10**6, is_dropped=True)
    with (
        ModelServer(lambda _: reply) as server,
        client_of(server.url) as client,
        pytest.raises(IncompleteRead),
    ):
        client.post(*REQUESTS[api])
    [usage] = client.of(Usage)
    assert usage.output_tokens == server.requests[0].limit and usage.cost >= server.cost


def test_a_reply_whose_agent_has_hung_up_costs_what_it_used():
    hung_up = threading.Event()
    with ModelServer(lambda _: hung_up.wait() and Reply("Hi")) as server, client_of(server.url) as client:
        connection = HTTPConnection(client.variables["MY_BASE_URL"].split("/")[2])
        connection.request("POST", "/v1/messages", json.dumps(REQUESTS["anthropic"][1]))
        wait_for(lambda: server.requests)
        connection.close()
        hung_up.set()
    assert [usage.output_tokens for usage in client.of(Usage)] == [50]


def test_a_providers_error_is_free_and_does_not_show_the_key():
    failure = Failure(401, f"{KEY} is wrong", headers={"x-seen": KEY})
    with ModelServer(lambda _: failure) as server, client_of(server.url, turns=1) as client:
        answers = [client.post(*REQUESTS["anthropic"]) for _ in range(2)]
    assert [status for status, _ in answers] == [401, 401] and KEY not in answers[0][1]
    assert client.of(Usage) == [] and client.gateway.failed_with == 401


@pytest.mark.parametrize(
    ("api", "more"),
    [
        ("anthropic", {"tools": [{"type": "web_fetch_20250910"}]}),
        ("anthropic", {"mcp_servers": [{"url": "https://example.invalid"}]}),
        (
            "anthropic",
            {"messages": [{"content": [{"source": {"type": "url", "url": "https://example.invalid"}}]}]},
        ),
        ("anthropic", {"speed": "fast"}),
        ("anthropic", {"max_tokens": "many"}),
        ("responses", {"tools": [{"type": "web_search"}]}),
        ("responses", {"input": [{"type": "input_image", "image_url": "https://example.invalid"}]}),
        ("responses", {"background": True}),
        ("chat", {"n": 9}),
        ("gemini", {"tools": [{"google_search": {}}]}),
        ("gemini", {"generation_config": {"candidate_count": 8}}),
        ("gemini", {"cached_content": "cachedContents/1"}),
    ],
)
def test_what_has_no_bound_or_leads_elsewhere_never_leaves(api, more):
    path, body = REQUESTS[api]
    with ModelServer(lambda _: Reply()) as server, client_of(server.url) as client:
        status, text = client.post(path, body | more)
    assert status in (400, 402) and "cockpit's gateway" in text and server.requests == []


def test_only_a_models_paths_and_the_agents_own_key_pass(stranger):
    with client_of(stranger.url) as client:
        refused = ["/v1/files", "/v1/messages/batches", "/v1/files/../messages", "/v1/files%2F/messages"]
        assert [client.post(path, {})[0] for path in refused] == [404] * 4
        assert client.post("/v1/messages", {}, authorization="Bearer sk-of-another-account")[0] == 401
        assert client.post("/v1/messages", b"[not json")[0] == 400
        assert client.post("/v1/responses", {}, "GET", upgrade="websocket")[0] == 426
        assert (
            client.post("/v1/messages/count_tokens", {})[0] == client.post("/v1/models", b"", "GET")[0] == 200
        )
    assert stranger.paths == ["/v1/messages/count_tokens", "/v1/models"] and client.of(Usage) == []


def test_an_api_that_is_no_models_passes_once_its_host_is_allowed(stranger):
    with client_of(stranger.url, reach=(Host.read(stranger.host),)) as client:
        assert client.post("/issues?open=1", {}) == (200, "the site")


def test_it_goes_through_the_operators_proxy_and_trusts_their_certificates(tmp_path):
    authority, tls = certificate(tmp_path, "models.example.com")
    whole = json.dumps({"type": "message", "usage": {"input_tokens": 9, "output_tokens": 4}}).encode()
    with (
        Site(answer=lambda _: (200, whole), tls=tls) as site,
        company_proxy(site, base64.b64encode(b"me:pass word").decode()) as proxy,
    ):
        variables = {
            "HTTPS_PROXY": f"http://me:pass%20word@{proxy.host}",
            "NODE_EXTRA_CA_CERTS": str(authority),
        }
        with client_of("https://models.example.com", variables=variables) as client:
            assert client.post(*REQUESTS["anthropic"])[0] == 200
    assert proxy.paths == ["models.example.com:443"]
    assert [(usage.input_tokens, usage.output_tokens) for usage in client.of(Usage)] == [(9, 4)]


@pytest.mark.parametrize(("key", "cost"), [(KEY, 0.0066), ("ollama", None)])
def test_a_model_with_no_known_price_is_free_only_without_a_real_key(key, cost):
    with ModelServer(lambda _: Reply()) as server, client_of(server.url, key) as client:
        client.post("/v1/messages", {"model": "unheard-of", "tools": TOOLS})
    assert client.of(Usage)[0].cost == (cost and pytest.approx(cost))


def test_a_thinking_budget_shrinks_with_the_limit():
    exchange = protocols.Anthropic("", {"max_tokens": 32_000, "thinking": {"budget_tokens": 31_999}})
    exchange.set_limit(5000)
    assert 1024 <= exchange.body["thinking"]["budget_tokens"] < exchange.body["max_tokens"] == 5000


def test_a_screenshot_does_not_count_by_its_bytes():
    image = {"type": "base64", "media_type": "image/png", "data": "A" * 4_000_000}
    assert InputBound().of(Text.of({"messages": [{"source": image}]}), SONNET) < 20_000


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.integers(0, 60_000), st.integers(1, 40_000), st.booleans(), st.integers(1, 5)),
        max_size=25,
    ),
    st.floats(0.05, 6),
)
def test_no_conversation_passes_the_money(turns, cap):
    """Each turn adds text of its own density, and may miss the cache, whose entries last an hour."""
    purse, messages, tokens, spent = Purse(Caps(**ROOMY | {"cost": cap})), [], 500, 0
    for number, (size, output, is_cached, bytes_a_token) in enumerate(turns):
        messages.append({"text": f"{number}" + "x" * size, "cache_control": {"ttl": "1h"}})
        exchange = protocols.Anthropic("", {"model": SONNET, "messages": list(messages)})
        offer = purse.offer(Demand(exchange, Text.of(exchange.body), True))
        if not isinstance(offer, Reservation):
            break
        read, tokens = tokens if is_cached else 0, tokens + size // bytes_a_token
        cached = {"cache_creation_input_tokens": tokens - read, "cache_read_input_tokens": read}
        cached["cache_creation"] = {"ephemeral_1h_input_tokens": tokens - read}
        exchange.see(
            {"type": "message", "usage": {"output_tokens": min(output, offer.output_tokens), **cached}}
        )
        spent += purse.settle(offer, 10_000)[0].cost
    assert spent <= cap + 1e-9


def test_an_ordinary_long_run_is_bound_by_its_money_and_gets_most_of_it():
    """A context that grows by 2,500 tokens a request, with a cache miss at every tenth, on the default budgets."""
    purse, messages, spent = Purse(fire_caps(Budget(), FireBudget(), {})), [], 0
    for number in range(200):
        messages.append(f"{number}" + "x" * 10_000)
        exchange = protocols.Anthropic("", {"model": "claude-sonnet-5", "messages": list(messages)})
        offer = purse.offer(Demand(exchange, Text.of(exchange.body), True))
        if isinstance(offer, NoRoom):
            break
        read = 2500 * number if number % 10 else 0
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": 2500 * (number + 1) - read}
        exchange.see({"type": "message", "usage": usage | {"output_tokens": 400}})
        spent += purse.settle(offer, 10_000)[0].cost
    assert offer.budget == "cost" and number > 80 and spent > 4.2


def test_a_pdf_counts_by_its_pages():
    writer, file = PdfWriter(), io.BytesIO()
    for _ in range(3):
        writer.add_blank_page(600, 800)
    writer.add_attachment("scan", bytes(600_000))
    writer.write(file)
    source = {
        "type": "base64",
        "media_type": "application/pdf",
        "data": base64.b64encode(file.getvalue()).decode(),
    }
    assert 36_000 < InputBound().of(Text.of({"messages": [{"source": source}]}), SONNET) < 40_000


def test_a_model_that_refuses_the_added_limit_gets_a_lower_one():
    with (
        ModelServer(lambda request: Failure(400) if request.limit > 4096 else Reply()) as server,
        client_of(server.url) as client,
    ):
        assert client.post(*REQUESTS["chat"])[0] == 200
        assert client.post(*REQUESTS["anthropic"])[0] == 400
    assert [request.limit for request in server.requests] == [16_384, 4096, 64_000]


def test_a_base_url_with_no_key_is_a_models_only_if_its_name_says_so():
    urls = dict.fromkeys(("APP_BASE_URL", "DATABASE_URL", "OLLAMA_API_BASE"), "http://localhost:8123")
    assert [route.name for route in routes_in(urls)] == ["OLLAMA_API_BASE"]


def test_half_a_character_in_a_request_does_not_stop_it():
    path, body = REQUESTS["anthropic"]
    with ModelServer(lambda _: Reply()) as server, client_of(server.url) as client:
        assert client.post(path, body | {"system": "cut \ud83d"})[0] == 200
    assert server.requests[0].body["system"] == "cut ?"
