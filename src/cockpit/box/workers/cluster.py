"""Joins a Ray cluster, unless it lacks a token or TLS, and lists its workers."""

import os
import signal
import socket
import ssl
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from cockpit.model.errors import NoWorker
from cockpit.model.hosts import Host
from cockpit.model.text import one_line

PATIENCE = 5  # seconds for the head to answer
_TLS_FILES = ("RAY_TLS_CA_CERT", "RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY")
_SETTINGS = {
    "RAY_AUTH_MODE": "token",  # Ray then also refuses a cluster that would not ask for the token.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_py_gcs_connect_timeout_s": str(PATIENCE),
    "RAY_NUM_REDIS_GET_RETRIES": "2",
    "RAY_BACKEND_LOG_LEVEL": "error",
}


class Worker(NamedTuple):
    id: str
    name: str
    address: str
    cpus: float
    memory: int


def workers(head: Host) -> list[Worker]:
    """Returns the live machines that offer a CPU. Raises `NoWorker` if the cluster cannot be used."""
    _join(head)
    import ray

    nodes = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    for node in nodes:
        _require_tls_beyond_loopback(Host(node["NodeManagerAddress"], None))
    # Readings of a metric are compared by the worker's name, so no two may share one.
    names = Counter(node["NodeName"] for node in nodes)
    found = [
        Worker(
            node["NodeID"],
            one_line(node["NodeName"], 60)
            + (f" {node['NodeID'][:6]}" if names[node["NodeName"]] > 1 else ""),
            node["NodeManagerAddress"],
            node["Resources"].get("CPU", 0),
            int(node["Resources"].get("memory", 0)),
        )
        for node in nodes
    ]
    return sorted((worker for worker in found if worker.cpus), key=lambda worker: worker.name)


@cache
def _join(head: Host) -> None:
    if not find_spec("ray"):
        raise NoWorker("[workers] needs Ray; install cockpit as `loop-cockpit[ray]`")
    _require_tls_beyond_loopback(head)
    _knock(head)
    # With the last setting at 0, Ray keeps a loopback address, which it would otherwise swap for the machine's own.
    os.environ.update(_SETTINGS, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0" if head.is_loopback else "1")
    with _without_stderr():
        import ray

    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        # Ray has workers import from the current folder, which must not be the project's.
        with chdir("/"), _without_stderr():
            ray.init(f"{head.name}:{head.port}", log_to_driver=False, configure_logging=False)
    except ray.exceptions.AuthenticationError:
        raise NoWorker(
            f"the cluster at {head} asks for no token, or for another than yours; start each machine of it "
            "with RAY_AUTH_MODE=token and the same ~/.ray/auth_token"
        ) from None
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise NoWorker(f"Ray cannot join the cluster at {head}: {one_line(str(error), 300)}") from None
    finally:
        # Ray's own handler exits at once, and a fire must first save its work.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)


@contextmanager
def _without_stderr() -> Iterator[None]:
    """Ray's C++ code announces its log level there, and no setting stops that."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _uses_tls() -> bool:
    return os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true")


def _require_tls_beyond_loopback(machine: Host) -> None:
    if not (machine.is_loopback or _uses_tls()):
        names = ", ".join(_TLS_FILES)
        raise NoWorker(f"{machine} is beyond loopback, so the cluster needs TLS; set RAY_USE_TLS=1, {names}")


def _knock(head: Host) -> None:
    """Fails at once where Ray would retry for minutes: if nothing listens, or if the two sides disagree on TLS."""
    try:
        with socket.create_connection((head.name, head.port), PATIENCE) as line:
            if _uses_tls():
                _shake_hands(line)
    except ssl.SSLError as error:
        raise NoWorker(f"the cluster at {head} does not accept your TLS settings ({error.reason})") from None
    except OSError as error:
        raise NoWorker(f"no cluster answers at {head} ({error.strerror or error}); start its head") from None


def _shake_hands(line: socket.socket) -> None:
    if missing := [name for name in _TLS_FILES if not os.path.isfile(os.environ.get(name, ""))]:
        raise NoWorker(f"RAY_USE_TLS is on, but {missing[0]} names no file")
    authority, certificate, key = (os.environ[name] for name in _TLS_FILES)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority)
    context.load_cert_chain(certificate, key)
    context.set_alpn_protocols(["h2"])
    context.wrap_socket(line, server_hostname=line.getpeername()[0]).close()
