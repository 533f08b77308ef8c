"""The logins that are kept for cockpit's runs, apart from the operator's own.

An agent signs itself in to such a folder, and refreshes its token there. cockpit never opens a file in it.
"""

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cockpit.box import untrusted
from cockpit.ledger import locks
from cockpit.model.errors import Refused
from cockpit.workspace.repository import user_state_dir

PAYER = "the login from `cockpit login`"


def folder(name: str) -> Path:
    return user_state_dir() / "logins" / name


def sign_in(login: Path, argv: list[str], env: Mapping[str, str], files: Mapping[str, str]) -> None:
    """Runs an agent's own sign-in on the terminal. If that fails, the earlier login stays.

    It runs outside the box, for the browser's sake, and so in a new folder: runs can write the old one.
    """
    login.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    earlier = login.with_suffix(".earlier")
    with locks.attempt(login.with_suffix(".signing-in")) as is_alone:
        if not is_alone:
            raise Refused("another `cockpit login` is under way; finish that one")
        if login.exists() and not earlier.exists():
            login.rename(earlier)
        untrusted.remove(login)
        login.mkdir(mode=0o700)
        status = 1
        try:
            for name, text in files.items():
                (login / name).parent.mkdir(exist_ok=True)
                (login / name).write_text(text, "utf-8")
            status = subprocess.run(argv, cwd=login, env=env).returncode
        finally:
            untrusted.remove(login if status else earlier)
            with suppress(FileNotFoundError):
                earlier.rename(login)
    if status:
        raise Refused(f"`{Path(argv[0]).name}` did not sign in (exit status {status}); nothing has changed")


def was_refreshed(login: Path | None, since: float) -> bool:
    """Whether an agent has written a file of the login after that time, as it does when it refreshes the token."""
    with suppress(OSError):
        return any(path.lstat().st_mtime > since for path in login.rglob("*.json")) if login else False
    return False
