"""A scripted model on loopback. It speaks the Anthropic, OpenAI and Gemini APIs.

    with ModelServer(lambda request: Reply("Done") if request.results else Reply(calls=[call])) as server:
        ...  # point an agent at server.url

It keeps its own count of what was spent, so that a test need not take cockpit's word.
"""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import genai_prices


class Call(NamedTuple):
    tool: str
    input: dict | str  # text for a free-form tool, such as Codex's apply_patch
    namespace: str = ""  # of an MCP server's tool, in the OpenAI API


@dataclass
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thoughts: list[str] = field(default_factory=list)  # only the Anthropic API streams them here
    input_tokens: int = 1000  # cache reads are not among them
    output_tokens: int = 50
    cache_read_tokens: int = 200
    cut_off: bool = False  # it reached max_tokens; only the Anthropic API says so here
    is_dropped: bool = False  # the connection ends before the usage is sent, though all of it is charged
    headers: dict[str, str] = field(default_factory=dict)

    def cost(self, model: str) -> float:
        """At today's list price; 0 for a model that has none."""
        usage = genai_prices.Usage(
            input_tokens=self.input_tokens + self.cache_read_tokens,
            output_tokens=self.output_tokens,
            cache_read_tokens=self.cache_read_tokens,
        )
        try:
            return float(genai_prices.calc_price(usage, model).total_price)
        except LookupError:
            return 0


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    kind: str = "error"
    headers: dict[str, str] = field(default_factory=dict)
    extra: dict = field(default_factory=dict)  # more fields of the error object


class Silence:
    """No answer for as long as the server runs: a model that is slower than cockpit, however busy that is."""


@dataclass
class Request:
    api: str  # anthropic, openai, chat or gemini
    model: str
    body: dict
    headers: dict[str, str]
    number: int = 0  # from 0, among this server's scripted requests

    @property
    def text(self) -> str:
        """Every string in the system prompt and the conversation."""
        return "\n".join(_strings({name: part for name, part in self.body.items() if name != "tools"}))

    @property
    def limit(self) -> int | None:
        """The most output tokens that it allows."""
        fields = {**self.body, **self.body.get("generationConfig", {})}
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
        return next((fields[name] for name in names if name in fields), None)

    @property
    def results(self) -> list[str]:
        """The tool results that the conversation holds, oldest first."""
        return ["\n".join(_strings(node)) for node in _objects(self.body) if _is_result(node)]


Answer = Reply | Failure | Silence
Script = Callable[[Request], Answer]


def in_order(*replies: Answer) -> Script:
    """The next reply for each tool result so far; the last one is repeated."""
    return lambda request: replies[min(len(request.results), len(replies) - 1)]


def growing(agent, *, dropped=None):
    """A model that never stops, whose cache always misses, and whose requests grow faster and faster."""

    def script(request):
        more = f"head -c {1500 * (request.number + 1)} /dev/urandom | base64; touch {request.number}"
        return Reply(
            calls=[agent.shell(more)],
            input_tokens=len(request.text) // 2,
            cache_read_tokens=0,
            output_tokens=10**6 if request.number == dropped else 400 * (request.number + 1),
            is_dropped=request.number == dropped,
        )

    return script


class ModelServer:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.requests: list[Request] = []  # failed ones too; not those with no tools, such as for a title
        self.turns = self.tokens = 0
        self.cost = 0.0
        self.errors: list[Exception] = []
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self._http.handle_error = lambda *_: None  # a client that was stopped mid-reply
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self) -> "ModelServer":
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._http.shutdown()
        self._http.server_close()
        if self.errors:
            raise self.errors[0]

    def answer(self, request: Request) -> Reply | Failure:
        if not any(node.get("tools") for node in _objects(request.body)):
            return Reply("A title", input_tokens=1, output_tokens=1, cache_read_tokens=0)
        with self._lock:
            request.number = len(self.requests)
            self.requests.append(request)
        try:
            reply = self.script(request)
        except Exception as error:
            self.errors.append(error)
            return Failure(400, "the script failed")
        if isinstance(reply, Silence):
            self._closed.wait()
            return Failure(503, "the server has closed")
        if isinstance(reply, Reply):
            reply = replace(
                reply, output_tokens=min(reply.output_tokens, request.limit or reply.output_tokens)
            )
            with self._lock:
                self.turns += 1
                self.tokens += reply.input_tokens + reply.output_tokens
                self.cost += reply.cost(request.model)
        return reply


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        path = self.path.partition("?")[0]
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
        if api is None:
            return self._send(404, "application/json", "{}", {})
        body = json.loads(data)
        model = body.get("model") or path.rpartition("/")[2].partition(":")[0]
        request = Request(api, model, body, {name.lower(): value for name, value in self.headers.items()})
        reply = self.server.owner.answer(request)
        if isinstance(reply, Failure):
            error = {"type": reply.kind, "message": reply.message, **reply.extra}
            error |= {"code": reply.status, "status": reply.kind} if api == "gemini" else {}
            text = json.dumps({"type": "error", "error": error})
            return self._send(reply.status, "application/json", text, reply.headers)
        events = {"anthropic": _anthropic, "openai": _openai, "chat": _chat, "gemini": _gemini}[api](
            request, reply
        )
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        if reply.is_dropped:
            return self._send(
                200, "text/event-stream", stream.partition("\n\n")[0][:-1], {"content-length": len(stream)}
            )
        return self._send(200, "text/event-stream", stream, reply.headers)

    def _send(self, status: int, kind: str, text: str, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(text.encode()), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())


_APIS = {
    "/messages": "anthropic",
    "/responses": "openai",
    "/completions": "chat",
    ":streamGenerateContent": "gemini",
}


def _anthropic(request: Request, reply: Reply):
    usage = {
        "input_tokens": reply.input_tokens,
        "output_tokens": 1,
        "cache_read_input_tokens": reply.cache_read_tokens,
        "cache_creation_input_tokens": 0,
    }
    message = {"id": f"msg_{request.number}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": {**message, "model": request.model, "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text})] * bool(reply.text)
    for index, call in enumerate(reply.calls):
        start = {"type": "tool_use", "id": f"toolu_{request.number}_{index}", "name": call.tool, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(call.input)}))
    if reply.thoughts:
        yield {
            "type": "content_block_start",
            "index": 0,
            "content_block": {"type": "thinking", "thinking": ""},
        }
        for thought in reply.thoughts:
            yield {
                "type": "content_block_delta",
                "index": 0,
                "delta": {"type": "thinking_delta", "thinking": thought},
            }
        yield {"type": "content_block_stop", "index": 0}
    for index, (start, delta) in enumerate(blocks, 1 if reply.thoughts else 0):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "max_tokens" if reply.cut_off else "tool_use" if reply.calls else "end_turn"
    end = {"stop_reason": reason, "stop_sequence": None}
    yield {"type": "message_delta", "delta": end, "usage": {"output_tokens": reply.output_tokens}}
    yield {"type": "message_stop"}


def _openai(request: Request, reply: Reply):
    name = f"resp_{request.number}"
    yield {"type": "response.created", "response": {"id": name}}
    content = [{"type": "output_text", "text": reply.text}]
    items = [{"type": "message", "id": f"msg_{name}", "role": "assistant", "content": content}] * bool(
        reply.text
    )
    for index, call in enumerate(reply.calls):
        item = {"call_id": f"call_{request.number}_{index}", "name": call.tool}
        if isinstance(call.input, str):
            items.append({**item, "type": "custom_tool_call", "input": call.input})
        else:
            items.append({**item, "type": "function_call", "arguments": json.dumps(call.input)})
            items[-1] |= {"namespace": call.namespace} if call.namespace else {}
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    read = reply.input_tokens + reply.cache_read_tokens
    usage = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": reply.cache_read_tokens},
        "output_tokens": reply.output_tokens,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + reply.output_tokens,
    }
    yield {"type": "response.completed", "response": {"id": name, "usage": usage}}


def _chat(request: Request, reply: Reply):
    yield {"model": request.model, "choices": [{"delta": {"content": reply.text}, "finish_reason": "stop"}]}
    if request.body.get("stream_options", {}).get("include_usage"):
        usage = {
            "prompt_tokens": reply.input_tokens + reply.cache_read_tokens,
            "prompt_tokens_details": {"cached_tokens": reply.cache_read_tokens},
            "completion_tokens": reply.output_tokens,
        }
        yield {"model": request.model, "choices": [], "usage": usage}


def _gemini(request: Request, reply: Reply):
    parts = [{"text": reply.text}] * bool(reply.text)
    parts += [{"functionCall": {"name": call.tool, "args": call.input}} for call in reply.calls]
    read = reply.input_tokens + reply.cache_read_tokens
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "modelVersion": request.model,
        "usageMetadata": {
            "promptTokenCount": read,
            "cachedContentTokenCount": reply.cache_read_tokens,
            "candidatesTokenCount": reply.output_tokens,
            "totalTokenCount": read + reply.output_tokens,
        },
    }


def _is_result(node: dict) -> bool:
    kinds = ("tool_result", "function_call_output", "custom_tool_call_output")
    return node.get("type") in kinds or "functionResponse" in node


def _objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects(item)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
