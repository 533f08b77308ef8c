"""What the gateway adds to the first byte of a reply, against the same request sent straight to the provider.

    tests/offline .venv/bin/python bench/gateway.py

The conversation grows by one tool result with each request. The provider answers at once, in a process of its own.
"""

import json
import multiprocessing
import socket
import statistics
import time
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cockpit.agents.account import Account, routes_in
from cockpit.agents.gateway.gateway import Gateway
from cockpit.agents.gateway.serving import serving
from cockpit.box.network.network import Network
from cockpit.model.spend import Caps

ROUNDS = 100
EVENTS = [
    {"type": "message_start", "message": {"usage": {"input_tokens": 9000, "output_tokens": 1}}},
    {"type": "message_delta", "usage": {"output_tokens": 50}},
]


class Provider(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in EVENTS).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", len(stream))
        self.end_headers()
        self.wfile.write(stream)


def first_byte(connection, body):
    started = time.perf_counter()
    connection.request("POST", "/v1/messages", body)
    response = connection.getresponse()
    assert response.read(1) and response.status == 200
    seconds = time.perf_counter() - started
    response.read()
    return seconds * 1000


def message(number):
    text = "".join(f"    line {line} of result {number}: return value\n" for line in range(45))
    return {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": f"t{number}", "content": text}],
    }


def main():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    variables = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
    caps = Caps(10**6, 10**12, 10**6, 10**6, 0)
    gateway = Gateway(Account("", variables, routes_in(variables)), Network(None), caps, lambda: True)
    places = [urls["ANTHROPIC_BASE_URL"].split("/")[2] for urls in (variables, gateway.disguised(variables))]
    with (
        serving(gateway),
        closing(HTTPConnection(places[0])) as direct,
        closing(HTTPConnection(places[1])) as through,
    ):
        for connection in (direct, through):
            connection.connect()
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for size in (20, 200, 1000):
            pairs = []
            for number in range(ROUNDS):
                messages = [*map(message, range(size)), message(-number)]
                body = json.dumps(
                    {"model": "claude-sonnet-4-5", "max_tokens": 32_000, "messages": messages}
                ).encode()
                pairs.append((first_byte(direct, body), first_byte(through, body)))
            theirs, ours = (statistics.median(column) for column in zip(*pairs, strict=True))
            print(
                f"{len(body) // 1000} KB: adds {ours - theirs:.1f} ms ({ours:.1f} ms against {theirs:.1f} ms)"
            )


if __name__ == "__main__":
    main()
