"""The Linux box."""

import shutil
from pathlib import Path

from cockpit.box.policy import Policy
from cockpit.model.errors import Unavailable

_ALWAYS = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
)
_OR_TURN_OFF = "or, inside a container, set `enabled = false` under [box]"


def wrap(policy: Policy, argv: list[str]) -> list[str]:
    program = shutil.which("bwrap")
    if program is None:
        raise Unavailable(f"no box: install bubblewrap (`apt install bubblewrap`), {_OR_TURN_OFF}")
    words, rules = [program, *_ALWAYS], policy.ordered()
    for path, access in rules:
        if access in ("read", "write"):
            words += ["--ro-bind" if access == "read" else "--bind", str(path), str(path)]
        elif path.is_dir():
            words += ["--tmpfs", str(path)]
        else:
            words += ["--ro-bind", "/dev/null", str(path)]
    for path, stand_in in policy.stand_ins.items():
        words += ["--ro-bind", str(stand_in), str(path)]
    for path, target in policy.links.items():
        words += ["--symlink", str(target), str(path)]
    # Hidden folders become read-only last, because the earlier mounts must create mount points inside them.
    for path, access in rules:
        if access == "hide" and path.is_dir():
            words += ["--remount-ro", str(path)]
    return [*words, "--chdir", str(policy.folder), "--", *argv]


def fix() -> str:
    """Returns what the operator can do about a box that does not start."""
    restricted = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if restricted.exists() and restricted.read_text().strip() == "1":
        return (
            "load AppArmor's profile for it: `apt install apparmor-profiles`, then `apparmor_parser -r "
            "/usr/share/apparmor/extra-profiles/bwrap-userns-restrict`"
        )
    return f"allow unprivileged user namespaces, {_OR_TURN_OFF}"
