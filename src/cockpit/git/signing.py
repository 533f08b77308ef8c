"""Signs commits as git is set to, outside any box, and never waits for a passphrase."""

from collections.abc import Mapping

from cockpit.git.commands import Git, TimedOut
from cockpit.model.errors import Unavailable
from cockpit.model.text import one_line

PATIENCE = 20.0  # seconds for a signature; a key that waits for a touch or a prompt takes longer
_NO_PROMPT = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "GPG_TTY": "", "SSH_ASKPASS_REQUIRE": "never"}
_FIX = "load the key into its agent so that it needs no passphrase, or turn off `commit.gpgsign` here"


def is_on(git: Git) -> bool:
    return git.maybe("config", "--type=bool", "commit.gpgsign") == "true"


def is_signed(git: Git, commit: str) -> bool:
    headers = git.raw("cat-file", "commit", commit).partition(b"\n\n")[0]
    return b"\ngpgsig" in headers


def is_missing(git: Git, base: str, commit: str) -> bool:
    """Whether git is set to sign, and a commit after `base`, up to `commit`, is not signed."""
    return is_on(git) and not all(is_signed(git, one) for one in git("rev-list", f"{base}..{commit}").split())


def signed_commit(git: Git, tree: str, parent: str, message: bytes, who: Mapping[str, str]) -> str:
    try:
        done = git.call(
            "commit-tree",
            "-S",
            tree,
            "-p",
            parent,
            input=message,
            env={**who, **_NO_PROMPT},
            timeout=PATIENCE,
        )
    except TimedOut:
        why = f"there was no answer in {PATIENCE:.0f} s"
    else:
        if done.returncode == 0:
            return done.stdout.decode().strip()
        why = one_line(done.stderr.decode(errors="replace"), 300)
    raise Unavailable(f"git is set to sign commits, and cannot do so unattended ({why}); {_FIX}")
