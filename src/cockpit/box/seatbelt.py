"""The macOS box. Seatbelt cannot mount, so a hidden path fails to open, and stand-ins have no effect."""

import os
import re
import subprocess
from collections.abc import Collection
from pathlib import Path

from cockpit.box.policy import Access, Policy
from cockpit.model.errors import Unavailable
from cockpit.model.text import quoted

PROGRAM = "/usr/bin/sandbox-exec"
FIX = "run cockpit outside any other sandbox or, in a virtual machine, set `enabled = false` under [box]"

# In a profile the last rule that matches wins.
_START = """\
(version 1)
(allow default)
(deny file-write*)
(deny file-read*)
(allow file-read* (literal "/"))
(allow file-read-metadata)
(allow file-write* (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
(deny network-outbound (remote unix-socket))
(deny lsopen appleevent-send job-creation)
(deny mach-lookup (global-name "com.apple.coreservices.launchservicesd" "com.apple.pasteboard.1"))"""
_OPEN = '(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))'
# Seatbelt has no network namespaces, so a closed network still allows localhost, where services and the proxy listen.
_CLOSED = """\
(deny network-outbound (remote ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
(deny network-outbound (remote ip "localhost:53"))
(deny mach-lookup (global-name "com.apple.dnssd.service" "com.apple.nsurlsessiond"))"""


def wrap(policy: Policy, argv: list[str], closed_ports: Collection[int] | None) -> list[str]:
    if not os.access(PROGRAM, os.X_OK):
        raise Unavailable(f"no box: this system has neither bubblewrap nor {PROGRAM}; use Linux or macOS")
    return [PROGRAM, "-p", profile(policy, closed_ports), *argv]


def listening_ports() -> set[int]:
    """Returns the TCP ports on which the Mac's servers listen. psutil could list them only as root."""
    listing = subprocess.run(["/usr/sbin/netstat", "-an", "-p", "tcp"], capture_output=True, text=True).stdout
    return {int(port) for port in re.findall(r"(?m)\.(\d+) +\S+ +LISTEN", listing)}


def profile(policy: Policy, closed_ports: Collection[int] | None) -> str:
    """Returns Seatbelt's profile. It blocks `closed_ports` on localhost; None leaves the whole network open."""
    network = [_OPEN if closed_ports is None else _CLOSED]
    network += [
        f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(closed_ports or ())
    ]
    # Unlike under bubblewrap, a rule for a missing path is kept, since it stops that path from being created.
    real = {_real(path): access for path, access in policy.rules.items()}
    rules = sorted(real.items(), key=lambda rule: (len(rule[0].parts), rule[0]))
    lines = [_START, *network, *(line for path, access in rules for line in _rule(quoted(path), access))]
    shown = [path for path, access in rules if access in ("read", "write")]
    # To reach a path, a program needs the metadata of each folder above it, though not its contents.
    above = sorted({folder for path in shown for folder in path.parents})
    lines += [f"(allow file-read-metadata (literal {quoted(folder)}))" for folder in above]
    # Seatbelt matches by path, so a program could escape a rule by moving a folder. These lines forbid such moves.
    fixed = sorted({place for path in real for place in (path, *path.parents) if not place.is_file()})
    lines += [f"(deny file-write-unlink (literal {quoted(place)}))" for place in fixed]
    return "\n".join(lines) + "\n"


def _rule(path: str, access: Access) -> list[str]:
    reading = "allow" if access in ("read", "write") else "deny"
    writing = "allow" if access == "write" else "deny"
    return [
        f"({reading} file-read* (subpath {path}))",
        f"({writing} file-write* (subpath {path}))",
        f"({writing} network-outbound (remote unix-socket (subpath {path})))",
    ]


def _real(path: Path) -> Path:
    """Returns the kernel's name for a path (/tmp is /private/tmp), but leaves a final link unresolved."""
    return path.parent.resolve() / path.name
