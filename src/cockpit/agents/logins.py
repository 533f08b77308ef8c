"""The logins that are kept for cockpit's runs, apart from the operator's own.

An agent signs itself in to such a folder, and refreshes its token there. cockpit never opens a file in it.
"""

import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cockpit.box import untrusted
from cockpit.model.errors import Refused
from cockpit.workspace.repository import user_state_dir

PAYER = "the login from `cockpit login`"


@dataclass(frozen=True)
class SignIn:
    """How an agent signs itself in to a folder."""

    arguments: list[str]
    # The variables to set to the login's folder. The first also says where the operator's own state is.
    variables: tuple[str, ...]
    files: dict[str, str] = field(default_factory=dict)  # settings files to write before signing in
    hint: str = ""  # an instruction for the operator that the agent itself does not print
    takes_turns: bool = False  # runs must start one by one, as the agent refreshes its token with no lock


def folder(name: str) -> Path:
    """Returns the folder of the latest sign-in under that name. It does not exist if there has been none."""
    return (_all() / name).resolve()


def sign_in(name: str, argv: list[str], env: Mapping[str, str], way: SignIn) -> None:
    """Runs an agent's own sign-in on the terminal. Runs keep the earlier login until the sign-in has succeeded.

    The sign-in runs outside the box, since it opens a browser. So it gets a new folder: a run could have planted
    something in the old one. The new folder is never renamed, because a Mac's keychain knows the login by its path.
    """
    _all().mkdir(mode=0o700, parents=True, exist_ok=True)
    earlier = folder(name)
    needless = login = Path(tempfile.mkdtemp(prefix=f"{name}-at-", dir=_all()))
    try:
        for path, text in way.files.items():
            (login / path).parent.mkdir(exist_ok=True)
            (login / path).write_text(text, "utf-8")
        done = subprocess.run(argv, cwd=login, env={**env, **dict.fromkeys(way.variables, str(login))})
        if done.returncode:
            raise Refused(
                f"`{Path(argv[0]).name}` did not sign in (exit status {done.returncode}); nothing has changed"
            )
        link = login.with_suffix(".link")
        link.symlink_to(login.name)
        link.replace(_all() / name)
        needless = earlier
    finally:
        if needless != _all() / name:
            untrusted.remove(needless)


def was_refreshed(login: Path | None, since: float) -> bool:
    """Whether an agent has written a file of the login after that time, as it does when it refreshes the token."""
    with suppress(OSError):
        return any(path.lstat().st_mtime > since for path in login.rglob("*.json")) if login else False
    return False


def _all() -> Path:
    return user_state_dir() / "logins"
