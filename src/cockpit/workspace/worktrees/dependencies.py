"""The store of installed dependencies: one folder, called a layer, for each state of the inputs that made it."""

import hashlib
import os
import platform
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cockpit.box import toolchains, untrusted
from cockpit.config.schema import Dependencies, as_text
from cockpit.ledger import locks
from cockpit.model.clock import DAY
from cockpit.model.errors import Unavailable
from cockpit.model.hashes import sha256
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import box_environment

FORM = 1  # a version number; raise it when layers are made differently
KEPT = 6  # the most layers that are kept, apart from those in use
UNPINNED_FOR = 7 * DAY  # how long a layer is used if no lock file pins its versions
WORK, HOME = "work", "home"  # a layer's folders, for what the command wrote in the checkout and in its home

# These tools usually keep their packages in the box's download cache. A layer keeps them in its home folder instead.
PACKAGE_FOLDERS = {
    "GOMODCACHE": ".go-modules",
    "CARGO_HOME": ".cargo-home",
    "npm_config_store_dir": ".pnpm-store",
}

_TOOLCHAINS = ("python3", "python", "node", "go", "cargo", "java", "ruby", "php", "dotnet")
_PINS = re.compile(r"lock|shrinkwrap|go\.sum")
_OF_THE_TERMINAL = re.compile(r"PATH|LANG|LANGUAGE|LC_\w+|TZ|SHELL")


def inputs(wanted: Dependencies, checkout: Path) -> list[str]:
    """Returns the files and links that `wanted.inputs` names in a checkout in which nothing has run yet."""
    found = [path for pattern in wanted.inputs for path in checkout.glob(pattern.rstrip("/"))]
    # A candidate could commit a link to a folder, to have the files outside the worktree read.
    found = [path for path in found if path.parent.resolve().is_relative_to(checkout)]
    found += [inner for path in found if not path.is_symlink() for inner in path.rglob("*")]
    files = [path for path in found if path.is_symlink() or path.is_file()]
    return sorted({str(path.relative_to(checkout)) for path in files} - {".git"})


def key(ws: Workspace, wanted: Dependencies, checkout: Path, paths: list[str]) -> str:
    """Returns a hash of all that can change what the command installs."""
    programs = [*re.findall(r"[\w./+-]+", as_text(wanted.command)), *_TOOLCHAINS]
    programs = [name for name in programs if os.path.isabs(name) or "/" not in name]
    variables = box_environment.passed(ws.config)
    machine = (
        toolchains.versions(programs, Path.home()),
        sorted(item for item in variables.items() if not _OF_THE_TERMINAL.fullmatch(item[0])),
        platform.machine(),
        ws.config.box.is_closed,  # Only a command that runs in a closed network shows which hosts it needs.
    )
    files = [(path, _fingerprint(checkout / path)) for path in paths]
    return sha256(ascii((FORM, wanted.command, files, machine)))[:20]


def _fingerprint(path: Path) -> tuple[int, str]:
    if path.is_symlink():
        return 0, os.readlink(path)
    with path.open("rb") as file:
        return 1 + bool(path.stat().st_mode & 0o100), hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def layer(
    ws: Workspace, key: str, paths: list[str], install: Callable[[Path], None], trail: Trail
) -> Iterator[Path]:
    """Yields the layer's folder, which stays while it is in use. If there is none, `install` makes it at that path."""
    folder = ws.work_dir / "cache" / "layers" / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as in_use:
        with trail.waiting_for(folder.with_suffix(".lock"), "the dependencies that another fire installs"):
            is_pinned = any(_PINS.search(os.path.basename(path)) for path in paths)
            if not is_pinned and _age(ws, folder) > UNPINNED_FOR:
                _remove_unless_in_use(folder)
            if not folder.exists():
                install(folder)
                (folder / "made").write_text(str(ws.clock()), "utf-8")
                _evict(folder.parent)
            in_use.enter_context(locks.waiting(folder / "in-use", trail.pulse, shared=True))
        os.utime(folder)
        yield folder


def _age(ws: Workspace, folder: Path) -> float:
    try:
        return ws.clock() - float((folder / "made").read_text("utf-8"))
    except (OSError, ValueError):
        return 2 * UNPINNED_FOR


def _evict(store: Path) -> None:
    with suppress(FileNotFoundError):  # Another fire is evicting too.
        folders = [path for path in store.iterdir() if path.is_dir()]
        for folder in sorted(folders, key=os.path.getmtime, reverse=True)[KEPT:]:
            with locks.attempt(folder.with_suffix(".lock")) as taken:
                if taken:
                    _remove_unless_in_use(folder)


def _remove_unless_in_use(folder: Path) -> None:
    with suppress(FileNotFoundError), locks.attempt(folder / "in-use") as taken:
        if taken:
            trash = folder.with_suffix(".removed")
            untrusted.remove(trash)
            untrusted.remove(folder.rename(trash))  # Renamed first, so that a kill leaves no half of a layer.


def places(layer: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """Yields `(place, source)` for each part of a layer's folder that `target` lacks. What `target` has always wins."""
    try:
        sources = sorted(layer.iterdir())
    except PermissionError as error:
        raise Unavailable(f"`dependencies` left a folder that cannot be read: {error.filename}") from None
    for source in sources:
        place = target / source.name
        if not os.path.lexists(place):
            yield place, source
        elif is_folder(place) and is_folder(source):
            yield from places(source, place)


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
