"""Commands, as a box runs them."""

from cockpit.box.local import LocalBox
from cockpit.box.output import Ran
from cockpit.box.policy import Policy
from cockpit.config.schema import Command


def as_argv(command: Command, *arguments: str) -> list[str]:
    """Each of `arguments` stays one word, whatever characters it holds."""
    if isinstance(command, list):
        return [*command, *arguments]
    return ["/bin/sh", "-c", f'{command.rstrip()} "$@"' if arguments else command, "sh", *arguments]


def run(policy: Policy, argv: list[str], timeout: float) -> Ran:
    """Run a program on this machine, in a box that belongs to no worktree."""
    return LocalBox(policy.folder).run(policy, argv, timeout)
