"""`cockpit autonomy` and `cockpit prove`."""

import sys

import click

from cockpit.cli import output
from cockpit.cli.root import json_option, root, workspace
from cockpit.model.evidence import SYMBOLS


@root.command()
@json_option
def autonomy(as_json: bool) -> None:
    """Show the level in force, its two figures, and what the next level needs."""
    from cockpit.operator.views.autonomy import sections, standing

    now = standing(workspace())
    if as_json:
        output.print_json(now)
    else:
        output.sections(sections(now))


@root.command()
@click.argument("layer", required=False)
@json_option
def prove(layer: str | None, as_json: bool) -> None:
    """Break a layer, or each, in a scratch worktree to see its check go red. Exits 1 without a proof."""
    from cockpit.tasks.autonomy import proving

    ws, results = workspace(), []
    for name in proving.chosen(ws, layer):
        results.append(result := proving.prove(ws, name))
        if not as_json:
            output.say(f"{SYMBOLS[result.status]} {name}: {result.detail}")
    if as_json:
        proofs = [{"layer": one.name, "status": one.status, "detail": one.detail} for one in results]
        output.print_json(proofs)
    sys.exit(any(result.status != "pass" for result in results))
