"""Finds the secrets in the files that the config's `copy` key puts into every worktree."""

import codecs
import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from cockpit.model.errors import Refused
from cockpit.model.hashes import sha256
from cockpit.model.limits import MB
from cockpit.model.redaction import is_ordinary
from cockpit.rules import file_secrets, settings
from cockpit.workspace.repository import Repository

# The next four limits apply separately to each path in the config's `copy` list, so that a huge folder cannot use
# them up before a `.env` is searched for secrets.
ENTRIES = 2000  # the most files and folders that are listed
FILES = 200  # the most files that are read
BYTES = 1 * MB
SECRETS = 500
IN_FOLDER = 64_000  # a file of more bytes than this in a copied folder is assumed to be data, and skipped
SEARCH_TIMEOUT = 20.0  # seconds allowed for searching the trunk's files for the suspected secrets
_INSTALLED = {"node_modules", "vendor", ".venv", "venv", "site-packages", "__pycache__", ".git"}


class Public(msgspec.Struct):
    """Caches which suspected secrets are committed on the trunk, as positions in their list and never as values."""

    of: str  # a hash of the trunk's tip and the list of suspected secrets
    places: list[int]


def find(ws: Repository, patterns: list[str]) -> dict[str, str]:
    """Returns each secret, with the name that replaces it in logs."""
    found: dict[str, str] = {}
    for pattern in patterns:
        found |= dict(islice(_secrets(ws.root, pattern), SECRETS))
    public = _on_trunk(ws, sorted(found)) if found else []
    return {value: name for value, name in found.items() if value not in public}


def _secrets(root: Path, pattern: str) -> Iterator[tuple[str, str]]:
    room, seen = BYTES, set()
    for path, in_folder in sorted(_files(root, pattern), key=lambda file: _order(root, *file))[:FILES]:
        with suppress(OSError):  # A file that cannot be read cannot be copied either.
            if (size := path.stat().st_size) > (min(room, IN_FOLDER) if in_folder else room):
                continue
            room -= size
            relative, text = str(path.relative_to(root)), _text(path.read_bytes())
            for name, value in file_secrets.find(relative, text, may_be_data=in_folder):
                if value not in seen and not is_ordinary(value):
                    seen.add(value)
                    yield value, name


def _files(root: Path, pattern: str) -> Iterator[tuple[Path, bool]]:
    """Yields `(file, in_folder)`: first the files that the pattern matches, then those in folders that it matches."""
    waiting: deque[tuple[Path, bool]] = deque()
    with suppress(ValueError, IndexError):  # A bad pattern is reported later, when files are copied.
        waiting.extend((path, False) for path in islice(root.glob(pattern.rstrip("/")), ENTRIES))
    room = ENTRIES - len(waiting)
    while waiting:
        path, in_folder = waiting.popleft()
        with suppress(OSError):
            if _INSTALLED & set(path.relative_to(root).parts) and (in_folder or path.is_dir()):
                continue
            if path.is_file():
                yield path, in_folder
            elif path.is_dir() and not (in_folder and path.is_symlink()):
                with os.scandir(path) as entries:
                    children = sorted(Path(entry.path) for entry in islice(entries, room))
                room -= len(children)
                waiting.extend((child, True) for child in children)


def _order(root: Path, path: Path, in_folder: bool) -> tuple[bool, bool]:
    """Returns a sort key that puts first the files that are most likely to hold a secret."""
    sounds_secret = file_secrets.is_secret_name(str(path.relative_to(root)))
    return not (settings.is_dotenv(path.name) or sounds_secret or path.suffix in (".pem", ".key")), in_folder


def _text(data: bytes) -> str:
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # PowerShell writes UTF-16.
    text = data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace").replace("\r\n", "\n")
    return "" if "\0" in text else text


def _on_trunk(ws: Repository, values: list[str]) -> list[str]:
    """Returns the values that are not secret, because a file on the trunk, such as `.env.example`, holds them too."""
    record = ws.state_dir / "public-values.json"
    try:
        tip = ws.tip()
        key = sha256(msgspec.json.encode([tip, values]))
        with suppress(OSError, msgspec.DecodeError):
            if (known := msgspec.json.decode(record.read_bytes(), type=Public)).of == key:
                return [values[place] for place in known.places]
        search = ("grep", "--no-color", "-I", "-h", "-o", "-F", "-f", "-", tip)
        done = ws.git.call(*search, input="\n".join(values).encode(), timeout=SEARCH_TIMEOUT)
    except Refused:
        return []
    matched = done.stdout.decode(errors="replace")
    places = [place for place, value in enumerate(values) if value in matched]
    with suppress(OSError):
        record.write_bytes(msgspec.json.encode(Public(key, places)))
    return [values[place] for place in places]
