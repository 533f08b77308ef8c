"""A real Ray cluster with a token and TLS. Each worker has its own network, processes and files.

Home is the network namespace that `tests/offline` makes. Home and the workers run as a user other than root.
"""

import contextlib
import json
import os
import secrets
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import psutil

from support.project import COCKPIT, Done, box_works, wait_for

RAY = str(Path(sys.executable).with_name("ray"))
AS_A_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
HEAD = "10.77.0.1"
_SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_NODE = ("start", "--block", "--object-store-memory=80000000")
# $1 is the worker's disk, which covers $2, the folder with all of home's files. It waits for its link to be laid.
_BOOT = """set -e
mount --bind "$1" "$2"; mount -t tmpfs shm /dev/shm; cd "$2"; number=$3 head=$4; shift 4
echo; read -r _
ip link set lo up; ip addr add "10.77.$number.2/30" dev eth0; ip link set eth0 up
ip route add "$head" via "10.77.$number.1"
exec "$@"
"""


def is_possible():
    if not (find_spec("ray") and box_works()):
        return False
    routes = subprocess.run(
        ["ip", "route", "show", "table", "local"], env={"PATH": _SYSTEM_PATH}, capture_output=True
    )
    return b"198.51.100.0/24" in routes.stdout  # Only `tests/offline` adds it.


def _run(command, folder=None):
    subprocess.run(
        command, shell=True, check=True, cwd=folder, env={"PATH": _SYSTEM_PATH}, capture_output=True
    )


def _family(child):
    with contextlib.suppress(psutil.Error):
        return [psutil.Process(child.pid), *psutil.Process(child.pid).children(recursive=True)]
    return []


def _kill(child):
    for process in _family(child) if child.poll() is None else []:
        with contextlib.suppress(psutil.Error):
            process.kill()
    child.wait()


class Worker:
    def __init__(self, cluster, name, number, variables):
        self.name, self.link, self.disk = name, f"worker{number}", cluster.folder / name
        (self.disk / "tmp").mkdir(parents=True, exist_ok=True)
        (self.disk / "account").mkdir(exist_ok=True)
        for secret in ("token", "ca.crt", "node.crt", "node.key"):
            (self.disk / secret).write_bytes((cluster.folder / secret).read_bytes())
        own = cluster.covered
        env = {**cluster.variables(own), "HOME": f"{own}/account", "TMPDIR": f"{own}/tmp", **variables}
        start = [*_NODE, f"--address={cluster.address}", f"--node-ip-address=10.77.{number}.2"]
        start += [f"--node-name={name}", "--num-cpus=1"]
        apart = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        boot = ["sh", "-c", _BOOT, "sh", self.disk, own, str(number), HEAD]
        with open(cluster.folder / f"{name}.log", "ab") as log:
            self._child = subprocess.Popen(
                [*apart, *boot, *AS_A_USER, "sh", "-c", 'exec "$@" >&2', "sh", RAY, *start],
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        with self._child.stdin as go_on, self._child.stdout as has_booted:
            assert has_booted.readline()
            _run(f"ip link add {self.link} type veth peer name eth0 netns {self._child.pid}")
            _run(f"ip addr add 10.77.{number}.1/30 dev {self.link} && ip link set {self.link} up")
            go_on.write(b"\n")

    def processes(self):
        return _family(self._child)

    def cut_off(self):
        _run(f"ip link set {self.link} down")

    def kill(self):
        _kill(self._child)


class Cluster:
    def __init__(self, folder, covered, port=6379):
        """`covered` holds `folder` and all that home has, and workers see their own disk in its place."""
        self.folder, self.covered, self.address = folder, covered, f"{HEAD}:{port}"
        self._port = port
        self.workers, self._children, self._head = [], [], None
        (folder / "token").write_text(secrets.token_hex(32))
        names = ",".join(
            ["DNS:localhost", "IP:127.0.0.1", f"IP:{HEAD}", *(f"IP:10.77.{n}.2" for n in range(1, 30))]
        )
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        _run(f"{new} -subj /CN=authority -keyout ca.key -out ca.crt", folder)
        own = f"-addext subjectAltName={names} -addext basicConstraints=CA:FALSE"
        _run(f"{new} -subj /CN=node -CA ca.crt -CAkey ca.key {own} -keyout node.key -out node.crt", folder)
        _run(f"ip addr replace {HEAD}/32 dev lo")

    def variables(self, folder=None):
        folder = folder or self.folder
        return {
            "PATH": f"{Path(sys.executable).parent}:{_SYSTEM_PATH}",
            "LANG": "C.UTF-8",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN_PATH": f"{folder}/token",
            "RAY_USE_TLS": "1",
            "RAY_TLS_CA_CERT": f"{folder}/ca.crt",
            "RAY_TLS_SERVER_CERT": f"{folder}/node.crt",
            "RAY_TLS_SERVER_KEY": f"{folder}/node.key",
            "RAY_TMPDIR": str(self.covered),
        }

    def start_head(self, **variables):
        start = [*_NODE, "--head", f"--node-ip-address={HEAD}", "--num-cpus=0"]
        start += [f"--port={self._port}", "--include-dashboard=false", "--disable-usage-stats"]
        env = {**self.variables(), "HOME": str(self.folder), **variables}
        with open(self.folder / "head.log", "ab") as log:
            self._head = subprocess.Popen([*AS_A_USER, RAY, *start], env=env, stdout=log, stderr=log)

    def head_processes(self):
        return _family(self._head)

    def kill_head(self):
        if self._head:
            _kill(self._head)

    def add_worker(self, name, **variables):
        self.workers.append(Worker(self, name, len(self.workers) + 1, variables))
        return self.workers[-1]

    def spawn(self, project, *arguments, **variables):
        """One of cockpit's commands, at home."""
        own = {name: value for name, value in self.variables().items() if name.startswith("RAY")}
        del own["RAY_AUTH_MODE"]
        argv, pipe = [*AS_A_USER, *COCKPIT, "-C", str(project.root), *arguments], subprocess.PIPE
        child = subprocess.Popen(
            argv, env={**os.environ, **own, **variables}, stdout=pipe, stderr=pipe, text=True
        )
        self._children.append(child)
        return child

    def run(self, project, *arguments, timeout=300, **variables):
        child = self.spawn(project, *arguments, **variables)
        out, err = child.communicate(timeout=timeout)
        return Done(child.returncode, out, err)

    def listed(self, project):
        done = self.run(project, "workers", "--json")
        return {row["name"]: row for row in json.loads(done.out)} if done.status == 0 else {}

    def wait_for(self, project, *names):
        """Until these are the cluster's live workers."""
        wait_for(lambda: set(self.listed(project)) == set(names), f"the workers {names}", timeout=180)

    def end_commands(self):
        for child in self._children:
            _kill(child)
            child.communicate()
        self._children.clear()

    def close(self):
        self.end_commands()
        for worker in self.workers:
            worker.kill()
        self.kill_head()
