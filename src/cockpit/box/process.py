"""Commands, as a box runs them."""

from cockpit.config.schema import Command


def as_argv(command: Command, *arguments: str) -> list[str]:
    """Each of `arguments` stays one word, whatever characters it holds."""
    if isinstance(command, list):
        return [*command, *arguments]
    return ["/bin/sh", "-c", f'{command.rstrip()} "$@"' if arguments else command, "sh", *arguments]
