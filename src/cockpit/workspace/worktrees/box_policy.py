"""The policy that every box starts from."""

import os
import pwd
import re
import shlex
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from cockpit.box import toolchains
from cockpit.box.policy import Policy
from cockpit.config.schema import Command, Config
from cockpit.workspace.repository import user_state_dir
from cockpit.workspace.workspace import Workspace

# Each kind of work has its own package cache, so that an agent cannot plant a tool that will judge its work.
# Held-out tests could leak through a cache, so builders share none with an agent that can read those tests.
Cache = Literal["agents", "planner", "checks", "evaluator", "tester"]

_PRIVATE = ("/home", "/root", "/Users", "/mnt", "/media", "/Volumes", "/run", "/tmp", "/var/tmp")
_PRIVATE_VARIABLES = ("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "TMPDIR")
_VARIABLES = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|SHELL|(?i:(https?|no|all)_proxy)"
    r"|PYENV_(ROOT|VERSION)|RUSTUP_\w+|NVM_DIR|JAVA_HOME|GOROOT|GOPROXY|GOFLAGS|CONDA_PREFIX|ASDF_\w+"
    r"|PIP_(INDEX_URL|EXTRA_INDEX_URL)|UV_(DEFAULT_INDEX|INDEX_URL)|(?i:npm_config_registry)"
)
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT")


def standard(ws: Workspace, folder: Path, cache: Cache) -> Policy:
    """Returns the policy for the worktree in `folder`, and makes the folders that the policy names."""
    config, home = ws.config, Path.home().resolve()
    worktree, cache_dir = folder / folder.name, ws.work_dir / "cache" / cache
    for needed in (cache_dir, folder / "tmp", folder / "inputs"):
        needed.mkdir(parents=True, exist_ok=True)
    checkouts = ws.checkouts
    certificates = {name: os.environ[name] for name in _CERTIFICATES if os.environ.get(name)}
    named = [os.environ[name] for name in _PRIVATE_VARIABLES if os.environ.get(name)]
    private = [*_PRIVATE, str(home), *named]
    with suppress(KeyError):  # A container's user may have no account.
        private.append(pwd.getpwuid(os.getuid()).pw_dir)
    programs = [path for name in _programs(config) for path in toolchains.for_program(name, home)]
    env = _environment(config, home, cache_dir, folder / "tmp") | certificates
    if (worktree / "pnpm-lock.yaml").exists():  # npm warns of this variable, so only pnpm projects get it.
        env["npm_config_store_dir"] = str(cache_dir / "pnpm")
    policy = (
        Policy(worktree, env, enabled=config.box.enabled)
        .with_access("empty", [Path(path).resolve() for path in private if path != "/"])
        .with_access("read", [*toolchains.usual(home, checkouts), *programs])
        .with_access("read", [Path(path).resolve() for path in ("/etc/resolv.conf", *certificates.values())])
        .with_access("read", [Path(path) for path in ("/run/current-system", "/run/opengl-driver")])
        .with_access("hide", [*checkouts, user_state_dir(), ws.state_dir])
    )
    read, write = _opened(ws, config.box.read), _opened(ws, config.box.write)
    policy = policy.with_access("hide", _sockets_in_view(policy, [*read, *write]))
    policy = policy.with_access("read", [*read, folder / "inputs"])
    policy = policy.with_access("write", [*write, cache_dir, folder / "tmp", worktree])
    return replace(policy, links=_editable_links(policy, checkouts, worktree))


def _environment(config: Config, home: Path, cache: Path, temp: Path) -> dict[str, str]:
    allowed = {name: value for name, value in os.environ.items() if _VARIABLES.fullmatch(name)}
    private_temp = config.box.enabled and sys.platform == "linux"
    return {
        # A proxy's or an index's address may carry a password.
        **{name: value for name, value in allowed.items() if not re.search(r"://[^/]*@", value)},
        "HOME": str(home),
        "TERM": "dumb",
        "NO_COLOR": "1",
        "TMPDIR": "/tmp" if private_temp else str(temp),
        "XDG_CACHE_HOME": str(cache),
        "npm_config_cache": str(cache / "npm"),
        "CARGO_HOME": str(cache / "cargo"),
        "GOMODCACHE": str(cache / "go"),
        "UV_LINK_MODE": "copy",
        "PYTHONDONTWRITEBYTECODE": "1",
        **{name: os.environ[name] for name in config.box.pass_env if name in os.environ},
    }


def _sockets_in_view(policy: Policy, opened: list[Path]) -> list[Path]:
    """Returns the sockets to hide. Some daemons listen outside /run, and a read-only mount still allows connecting."""
    if not policy.enabled or sys.platform != "linux":  # Seatbelt refuses all Unix sockets.
        return []
    found = []
    for name in set(re.findall(rb"(?m)^(?:\S+ +){7}(/.*)", Path("/proc/net/unix").read_bytes())):
        path = Path(os.path.realpath(os.fsdecode(name)))
        with suppress(PermissionError):  # The box cannot reach such a socket either.
            if policy.access(path) == "read" and path.is_socket():
                found.append(path)
    return [path for path in found if not any(map(path.is_relative_to, opened))]


def _opened(ws: Workspace, paths: list[str]) -> list[Path]:
    return [(ws.root / os.path.expanduser(path)).resolve() for path in paths]


def _programs(config: Config) -> set[str]:
    commands: list[Command | None] = [config.setup, config.product.command, *config.after_ship]
    commands += [check.command for check in config.checks.values()]
    commands += [metric.command for metric in config.metrics.values()]
    commands += [probe.command for probe in config.probes.values()]
    commands += [service.start for service in config.services.values()]
    words = [_words(command) for command in commands if command]
    named = {word for some in words for word in some if os.path.isabs(word)}
    # The box gets access to an absolute path among a command's arguments only if that path is a program.
    return {sys.executable, *(some[0] for some in words if some), *filter(shutil.which, named)}


def _words(command: Command) -> list[str]:
    try:
        return command if isinstance(command, list) else shlex.split(command)
    except ValueError:
        return []


def _editable_links(policy: Policy, checkouts: list[Path], worktree: Path) -> dict[Path, Path]:
    """Returns links that lead an editable Python install to the worktree's code, in place of the operator's copy."""
    return {
        checkout / entry.name: entry
        for checkout in checkouts
        if toolchains.editable(checkout)
        for entry in worktree.iterdir()
        if entry.name != ".git"
        and not any(path.is_relative_to(checkout / entry.name) for path in policy.rules)
    }
