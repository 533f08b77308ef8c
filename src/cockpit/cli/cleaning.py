"""`cockpit clean`."""

import sys

import click

from cockpit.cli import output
from cockpit.cli.root import root, workspace
from cockpit.model.limits import MB


@root.command()
@click.option("--yes", "-y", is_flag=True, help="Remove it without asking.")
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
