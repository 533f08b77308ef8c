"""Servers that stand in for the world outside a box: a web site, a company's proxy, and names for them."""

import contextlib
import os
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

# `tests/offline` routes this range for documentation to loopback, where it passes for the public internet.
PUBLIC = "198.51.100.7"


class Site:
    """Answers each request with `answer(handler)`, which returns a status and a body, and keeps the paths."""

    def __init__(self, address="127.0.0.1", answer=lambda handler: (200, b"the site"), tls=None):
        self.paths, site = [], self

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def do_GET(self):
                site.paths.append(self.path)
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                status, body = answer(self)
                if status:
                    self.send_response(status)
                    self.send_header("content-length", len(body))
                    self.send_header("content-type", "application/json" if body[:1] == b"{" else "text/html")
                    self.end_headers()
                    self.wfile.write(body)

            do_POST = do_CONNECT = do_GET

        try:
            self._http = ThreadingHTTPServer((address, 0), Handler)
        except OSError:
            pytest.skip("it needs the network that tests/offline makes")
        self._http.handle_error = lambda *_: None
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        self.host = f"{address}:{self.port}"
        self.url = f"http{'s' if tls else ''}://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()


def company_proxy(destination: Site, password: str | None = None) -> Site:
    """A proxy that leads every tunnel to `destination`, and answers plain requests itself."""

    def answer(handler):
        if password and handler.headers.get("proxy-authorization") != f"Basic {password}":
            return 407, b""
        if handler.command != "CONNECT":
            return 200, b"the proxy"
        with socket.create_connection(("127.0.0.1", destination.port)) as far:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=_copy, args=(handler.connection, far), daemon=True).start()
            _copy(far, handler.connection)
        return None, b""

    return Site(answer=answer)


def _copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def certificate(folder: Path, *names: str) -> tuple[Path, ssl.SSLContext]:
    """Returns a made-up authority's certificate, and the settings of a server that it vouches for under `names`."""
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    authority = [
        "-subj",
        "/CN=Test",
        "-keyout",
        "ca.key",
        "-out",
        "ca.pem",
        "-addext",
        "keyUsage=keyCertSign",
    ]
    server = [
        "-subj",
        "/CN=Server",
        "-keyout",
        "key.pem",
        "-out",
        "cert.pem",
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
    ]
    server += ["-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in names)]
    for words in (authority, [*server, "-addext", "basicConstraints=CA:FALSE"]):
        subprocess.run([*request, *words], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return folder / "ca.pem", context


def fetch(url: str) -> str:
    """Shell that prints the page at `url`, or fails."""
    return f"python3 -IS -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())' {url}"


@contextlib.contextmanager
def neighbour():
    """Yields the URL of a server in a network namespace of its own, as another machine on the LAN would be."""
    if subprocess.run(["ip", "route", "show", "default"], capture_output=True).stdout:
        pytest.skip("it needs the network that tests/offline makes")
    serve = "import http.server as h; s = h.HTTPServer(('', 80), h.BaseHTTPRequestHandler); print(flush=True); s.serve_forever()"
    number = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    with subprocess.Popen(
        ["unshare", "--net", sys.executable, "-c", serve], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            if not server.stdout.readline():
                pytest.skip("it needs the network that tests/offline makes")
            near, far, inside = f"10.77.{number}.1", f"10.77.{number}.2", f"nsenter -t {server.pid} -n ip"
            link = f"ip link add near{server.pid} type veth peer name far netns {server.pid}"
            link += f" && ip address add {near}/24 dev near{server.pid} && ip link set near{server.pid} up"
            subprocess.run(
                f"{link} && {inside} address add {far}/24 dev far && {inside} link set far up",
                shell=True,
                check=True,
            )
            socket.create_connection((far, 80), 10).close()
            yield f"http://{far}"
        finally:
            subprocess.run(["ip", "link", "delete", f"near{server.pid}"], capture_output=True)
            server.kill()
