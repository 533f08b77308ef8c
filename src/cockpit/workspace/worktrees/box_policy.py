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

from cockpit.box import system, toolchains
from cockpit.box.network import upstream
from cockpit.box.policy import Policy
from cockpit.config.schema import Command, Config
from cockpit.rules.reach import Reach
from cockpit.workspace.repository import user_state_dir
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import box_environment, scratch_home

# Each kind of work has its own package cache, so that an agent cannot plant a tool that will judge its work.
# Held-out tests could leak through a cache, so builders share none with an agent that can read those tests.
Cache = Literal["agents", "planner", "checks", "evaluator", "tester", "dependencies", "operator"]

# On Linux every worktree and scratch home appears at these paths. They are short, as a Unix socket's path must be.
WORKTREE, HOME = Path("/cockpit/work"), Path("/cockpit/home")
_PRIVATE_VARIABLES = (
    *("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "TMPDIR"),
    *("RAY_AUTH_TOKEN_PATH", "RAY_TLS_SERVER_KEY"),
)


def has_fixed_paths(config: Config) -> bool:
    return config.box.enabled and sys.platform == "linux"


def standard(ws: Workspace, folder: Path, cache: Path) -> Policy:
    """Returns the policy for the worktree in `folder`, and makes the folders and files that the policy names."""
    box, home, checkouts = ws.config.box, Path.home().resolve(), ws.checkouts
    worktree, scratch, temp = folder / folder.name, folder / "home", folder / "tmp"
    for needed in (cache, temp, folder / "inputs"):
        needed.mkdir(parents=True, exist_ok=True)
    tools = [*toolchains.usual(home, checkouts), *_programs(ws.config, home), *_certificates()]
    read, write = _opened(ws, box.read), _opened(ws, box.write)
    if not scratch.exists():
        scratch_home.make(scratch, home, [*tools, *read, *write])
    policy = (
        Policy(worktree, {}, enabled=box.enabled, memory=box.memory)
        .with_access("hide", _private(home))
        .with_access("empty", [Path(path).resolve() for path in ("/tmp", "/var/tmp")])
        .with_access("read", [*tools, Path("/etc/resolv.conf").resolve()])
        .with_access("hide", [*checkouts, user_state_dir(), ws.state_dir])
    )
    policy = policy.with_access("hide", _sockets_in_view(policy, [*read, *write]))
    policy = policy.with_access("read", [*read, folder / "inputs"])
    policy = policy.with_access("write", [*write, cache, temp, worktree, scratch, *_apples_caches()])
    if has_fixed_paths(ws.config):
        short_names = {worktree: WORKTREE, scratch: HOME}
        policy = replace(policy, short_names=short_names, stand_ins=_stand_ins(ws.config, folder))
    own_home = policy.inside(scratch) if box.enabled else home
    env = box_environment.variables(ws.config, own_home, policy.inside(worktree), cache, temp)
    if box.is_closed and (worktree / "package.json").exists():
        env = box_environment.node_proxy_variables(ws.root, env.get("PATH", "")) | env
    if (worktree / "pnpm-lock.yaml").exists():  # npm warns of this variable, so only pnpm projects get it.
        env["npm_config_store_dir"] = str(cache / "pnpm")
    return replace(policy, env=env, links=_editable_links(policy, checkouts, worktree))


def _private(home: Path) -> list[Path]:
    """Returns the paths that must stay hidden even where they lie in one of the system's folders."""
    paths = [str(home), *(os.environ[name] for name in _PRIVATE_VARIABLES if os.environ.get(name))]
    with suppress(KeyError):  # A container's user may have no account.
        paths.append(pwd.getpwuid(os.getuid()).pw_dir)
    paths += [path for path in (*system.SECRETS, *system.PROJECTS) if os.access(path, os.R_OK)]
    return [Path(path).resolve() for path in paths]


def _certificates() -> list[Path]:
    named = [
        Path(os.environ[name]) for name in upstream.CERTIFICATES if os.path.isabs(os.environ.get(name, ""))
    ]
    return [*named, *(path.resolve() for path in named)]


def _apples_caches() -> list[Path]:
    """Returns the files and the folder that Apple's `git` and `make` write, whatever `$TMPDIR` says."""
    if sys.platform != "darwin":
        return []
    temp, cache = (Path(os.confstr(number) or "/dev/null").resolve() for number in (65537, 65538))
    return [temp / "xcrun_db", cache / "clang", cache / "com.apple.DeveloperTools", cache / "mds"]


def _stand_ins(config: Config, folder: Path) -> dict[Path, Path]:
    """Writes the box's own /etc/passwd and, if a named host is forwarded into the box, its own /etc/hosts.

    Returns a map from each real file to the one that the box sees in its place.
    """
    files = {"passwd": scratch_home.accounts(HOME)}
    forwards = Reach(tuple(config.box.allow)).forwards() if config.box.is_closed else {}
    if lines := [f"{address} {host.name}\n" for host, address in forwards.items() if not host.is_loopback]:
        files["hosts"] = "".join([*lines, Path("/etc/hosts").read_text("latin-1")])
    for name, text in files.items():
        if not (folder / name).exists():
            (folder / name).write_text(text, "latin-1")
    return {Path("/etc", name).resolve(): folder / name for name in files}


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
    """Returns each path and, if it is a link, its target. / stands for its entries except dev, proc, tmp and run."""
    listed = [Path(os.path.normpath(ws.root / os.path.expanduser(path))) for path in paths]
    if Path("/") in listed:
        listed += [path for path in Path("/").iterdir() if path.name not in ("dev", "proc", "tmp", "run")]
    return [
        form for path in listed if path.name for form in (path.parent.resolve() / path.name, path.resolve())
    ]


def _programs(config: Config, home: Path) -> list[Path]:
    """Returns the paths that the programs named in the config's commands need."""
    commands: list[Command | None] = [*config.installs, config.product.command, *config.after_ship]
    commands += [check.command for check in config.checks.values()]
    commands += [metric.command for metric in config.metrics.values()]
    commands += [probe.command for probe in config.probes.values()]
    commands += [service.start for service in config.services.values()]
    words = [_words(command) for command in commands if command]
    named = {word for some in words for word in some if os.path.isabs(word)}
    # The box gets access to an absolute path among a command's arguments only if that path is a program.
    programs = {sys.executable, *(some[0] for some in words if some), *filter(shutil.which, named)}
    return [path for name in programs for path in toolchains.for_program(name, home)]


def _words(command: Command) -> list[str]:
    try:
        return command if isinstance(command, list) else shlex.split(command)
    except ValueError:
        return []


def _editable_links(policy: Policy, checkouts: list[Path], worktree: Path) -> dict[Path, Path]:
    """Returns links that lead an editable Python install to the worktree's code, in place of the operator's copy."""
    return {
        checkout / entry.name: policy.inside(entry)
        for checkout in checkouts
        if toolchains.editable(checkout)
        for entry in worktree.iterdir()
        if entry.name != ".git"
        and not any(path.is_relative_to(checkout / entry.name) for path in policy.rules)
    }
