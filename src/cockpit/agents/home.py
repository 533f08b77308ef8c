"""A private state folder for one agent run. Only the login is shared with the operator's own state folder.

The agent gets a copy of the login, so it may even replace the file to refresh its token. The settings, hooks and
transcripts that it writes are deleted when the run ends, and it never sees the operator's.
"""

import json
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cockpit.box.protocol import Box
from cockpit.model import limits
from cockpit.model.errors import BadInput
from cockpit.model.redaction import Redactor


class Home:
    def __init__(self, box: Box, path: Path, redactor: Redactor) -> None:
        self._box, self.path, self._redactor = box, path, redactor
        self.read_only: list[Path] = []
        self.hidden: list[Path] = []  # the operator's login folders, which the box must hide
        self._logins: dict[str, tuple[Path, bytes]] = {}  # name: (original file, its content at last sync)

    def write(self, name: str, text: str, *, read_only: bool = True) -> Path:
        self._box.put(self.path / name, text.encode(), mode=0o600)
        if read_only:
            self.read_only.append(self.path / name)
        return self.path / name

    def share_login(self, name: str, original: Path) -> None:
        self.hidden.append(original.parent.resolve())
        if data := _read(original):
            self._box.put(self.path / name, data, mode=0o600)
            self._logins[name] = original.resolve(), data
            self.learn(_object(data))

    def sync(self) -> None:
        """Copies a refreshed token to or from the operator's login file, since a refresh voids the earlier token."""
        for name, (original, agreed) in self._logins.items():
            with suppress(OSError, BadInput):  # The next sync tries again.
                theirs, ours = _read(original), self._box.get(self.path, name, limits.INPUT_FILE)
                if theirs != agreed and _object(theirs):
                    self._box.put(self.path / name, theirs, mode=0o600)
                    agreed = theirs
                elif ours and ours != agreed and theirs and _is_refresh(_object(agreed), _object(ours)):
                    _replace(original, ours)
                    agreed = ours
                else:
                    continue
                self._logins[name] = original, agreed
                self.learn(_object(agreed))

    def learn(self, value: object, name: str = "") -> None:
        """Teach the redactor the secrets in a login or a config."""
        if isinstance(value, dict):
            for key, item in value.items():
                self.learn(item, f"{key}_token" if key in ("access", "refresh") else key)
        elif isinstance(value, str) and not name.startswith("env_"):  # `env_key` only names a variable.
            self._redactor.learn({name: value})


@contextmanager
def private_home(box: Box, parent: Path, redactor: Redactor) -> Iterator[Home]:
    home = Home(box, parent / f"agent-{secrets.token_hex(4)}", redactor)
    box.put(home.path / ".keep", b"")  # This makes the folder, even for an agent that needs no settings.
    try:
        yield home
    finally:
        home.sync()
        box.remove(parent, home.path.name, recursive=True)


def read_json(path: Path) -> dict[str, Any]:
    return _object(_read(path))


def picked(settings: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: settings[name] for name in names if name in settings}


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _object(data: bytes) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _is_refresh(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether `new` looks like a token refresh, and not a logout, a half-written file or another account's login."""
    added = [new[name] for name in new.keys() - old.keys()]
    return bool(new) and old.keys() <= new.keys() and not any(isinstance(item, dict) for item in added)


def _replace(target: Path, data: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(prefix=".login-", dir=target.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
