"""A private state folder for one agent run.

The settings, hooks and transcripts that the agent writes go when the run ends, and it never sees the operator's.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cockpit.box.protocol import Box


class Home:
    def __init__(self, box: Box, path: Path) -> None:
        self._box, self.path = box, path
        self.read_only: list[Path] = []

    def write(self, name: str, text: str, *, read_only: bool = True) -> Path:
        self._box.put(self.path / name, text.encode(), mode=0o600)
        if read_only:
            self.read_only.append(self.path / name)
        return self.path / name

    def link_login(self, login: Path, *names: str) -> None:
        """Links the named files of `login` into this home, even missing ones. The agent loads nothing else there."""
        for name in names:
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).symlink_to(login / name)


@contextmanager
def private_home(box: Box, parent: Path) -> Iterator[Home]:
    home = Home(box, parent / f"agent-{secrets.token_hex(4)}")
    box.put(home.path / ".keep", b"")  # This makes the folder, even for an agent that needs no settings.
    try:
        yield home
    finally:
        box.remove(parent, home.path.name, recursive=True)


def read_json(path: Path) -> dict[str, Any]:
    """Returns the object in one of the operator's settings files, or an empty one."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def picked(settings: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: settings[name] for name in names if name in settings}
