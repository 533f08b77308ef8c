"""`clean`, `service` and `completion`."""

import sys
from typing import Literal

import click

from cockpit.cli import output
from cockpit.cli.root import flag, repository, root, workspace
from cockpit.model.limits import MB


@root.command()
@flag("--yes", "-y", help="Remove it without asking.")
def clean(yes: bool) -> None:
    """Show the old logs, caches and drafts that can go, then ask. Unshipped work stays."""
    from cockpit.supervisor import retention

    found = retention.leftovers(workspace(), thorough=True)
    rows = []
    for kind in dict.fromkeys(leftover.kind for leftover in found):
        same = [leftover for leftover in found if leftover.kind == kind]
        size = sum(leftover.size for leftover in same) / MB
        rows.append((kind, len(same), f"{size:.1f} MB", " ".join(leftover.name for leftover in same)))
    output.table(("what", "count", "size", "which"), rows, "There is nothing to remove.")
    if found and (yes or (sys.stdin.isatty() and click.confirm("Remove these?", err=True))):
        for leftover in found:
            leftover.remove()
        output.remark("Removed.")
    elif found:
        output.remark("Nothing was removed; `cockpit clean --yes` does it.")


@root.command()
@flag("--print", "only_print", help="Print the file, and write nothing.")
@flag("--remove", help="Remove the file.")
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
