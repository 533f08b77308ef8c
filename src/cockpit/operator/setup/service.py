"""A systemd user unit or a launchd agent that keeps the loops running."""

import os
import plistlib
import re
import shlex
import sys
from pathlib import Path
from typing import Literal, NamedTuple

from cockpit.model.errors import BadInput, Refused
from cockpit.model.text import one_line, quoted
from cockpit.supervisor.launch import cockpit_command
from cockpit.workspace.workspace import Workspace

Manager = Literal["systemd", "launchd"]

SAVING = 300  # seconds that running fires get to save their work when the service stops
RESTART = 30
# Only these variables are copied into the service file. Any that could hold a secret belongs in `environment_file()`.
_CARRIED = (
    *("PATH", "LANG", "XDG_STATE_HOME", "XDG_CONFIG_HOME"),
    *("GH_CONFIG_DIR", "GH_HOST", "CLAUDE_CONFIG_DIR", "CODEX_HOME"),
    *("RAY_AUTH_TOKEN_PATH", "RAY_USE_TLS", "RAY_TLS_CA_CERT", "RAY_TLS_SERVER_CERT", "RAY_TLS_SERVER_KEY"),
)
_WITH_FILE = 'set -a; [ ! -r "$0" ] || . "$0"; exec "$@"'


class Service(NamedTuple):
    path: Path
    text: str
    start: list[str]  # the shell commands with which the operator starts the service
    stop: list[str]


def draft(ws: Workspace, manager: Manager | None = None) -> Service:
    command = [*cockpit_command(ws), "run"]
    env = {name: os.environ[name] for name in _CARRIED if os.environ.get(name)}
    for word in (*command, *env.values(), str(environment_file())):
        if re.search("[\x00-\x1f\x7f\ud800-\udfff]", word):
            raise BadInput(f"a service file cannot name `{one_line(repr(word))}`; rename that folder")
    manager = manager or ("launchd" if sys.platform == "darwin" else "systemd")
    return _systemd(ws, command, env) if manager == "systemd" else _launchd(ws, command, env)


def write(ws: Workspace, service: Service) -> None:
    ws.state_dir.mkdir(mode=0o700, exist_ok=True)  # launchd does not make the folder of its log.
    service.path.parent.mkdir(parents=True, exist_ok=True)
    service.path.write_text(service.text, "utf-8")


def remove(service: Service) -> None:
    if not service.path.exists():
        raise Refused(f"there is no {service.path}; `cockpit service` writes it")
    service.path.unlink()
    (service.path.parent / "default.target.wants" / service.path.name).unlink(missing_ok=True)


def environment_file() -> Path:
    return _config_home() / "cockpit" / "environment"


def _config_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")


def _systemd(ws: Workspace, command: list[str], env: dict[str, str]) -> Service:
    name = f"cockpit-{ws.work_dir.name}.service"
    # systemd expands $NAME in the arguments, but not in the program's own path.
    words = [_quoted(command[0]), *(_quoted(word.replace("$", "$$")) for word in command[1:])]
    lines = [
        "[Unit]",
        f"Description=cockpit in {_quoted(str(ws.root))}",
        "",
        "[Service]",
        f"ExecStart={' '.join(words)}",
        *(f"Environment={_quoted(f'{variable}={value}')}" for variable, value in env.items()),
        f"EnvironmentFile=-{str(environment_file()).replace('%', '%%')}",
        "# Only the supervisor is signalled. It ends each fire, with its work saved.",
        "KillMode=mixed",
        f"TimeoutStopSec={SAVING}",
        "Restart=on-failure",
        f"RestartSec={RESTART}",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    enable = f"systemctl --user enable --now {name}"
    start = ["systemctl --user daemon-reload", enable, "loginctl enable-linger"]
    path = _config_home() / "systemd" / "user" / name
    return Service(path, "\n".join(lines) + "\n", start, [f"systemctl --user stop {name}"])


def _quoted(word: str) -> str:
    return quoted(word).replace("%", "%%")


def _launchd(ws: Workspace, command: list[str], env: dict[str, str]) -> Service:
    label, log = f"cockpit.{ws.work_dir.name}", str(ws.supervisor_log)
    agent = {
        "Label": label,
        "ProgramArguments": ["/bin/sh", "-c", _WITH_FILE, str(environment_file()), *command],
        "EnvironmentVariables": env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": RESTART,
        "ExitTimeOut": SAVING,
        "StandardErrorPath": log,
    }
    path, domain = Path.home() / "Library" / "LaunchAgents" / f"{label}.plist", f"gui/{os.getuid()}"
    start = f"launchctl bootstrap {domain} {shlex.quote(str(path))}"
    stop = f"launchctl bootout {domain}/{label}"
    return Service(path, plistlib.dumps(agent).decode(), [start], [stop])
