"""`service` and `completion`."""

from typing import Literal

import click

from cockpit.cli import output
from cockpit.cli.root import repository, root, workspace


@root.command()
@click.option("--print", "only_print", is_flag=True, help="Print the file, and write nothing.")
@click.option("--remove", is_flag=True, help="Remove the file.")
@click.option(
    "--for", "manager", type=click.Choice(["systemd", "launchd"]), help="Default: this machine's own."
)
def service(only_print: bool, remove: bool, manager: Literal["systemd", "launchd"] | None) -> None:
    """Write a systemd user unit or a launchd agent that keeps the loops running."""
    from cockpit.operator.setup import service as services

    if only_print and remove:
        raise click.UsageError("give either --print or --remove")
    ws = repository() if remove else workspace()
    draft = services.draft(ws, manager)
    if only_print:
        output.say(draft.text.rstrip("\n"))
    elif remove:
        services.remove(draft)
        output.say(f"Removed {draft.path}. If it is running, stop it with:\n\n{_listed(draft.stop)}")
    else:
        services.write(ws, draft)
        output.say(f"Wrote {draft.path}. Start it with:\n\n{_listed(draft.start)}\n")
        output.say(
            "It does not see your shell's variables. Put keys and notification URLs, as NAME='value' lines, in\n"
            f"{services.environment_file()}, readable only by you."
        )


@root.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and options in your shell."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(root, {}, "cockpit", "_COCKPIT_COMPLETE").source())


def _listed(commands: list[str]) -> str:
    return "\n".join(f"    {command}" for command in commands)
