"""The commands that show and answer decisions, and `bypass`, `gate` and `prove`."""

import sys

import click

from cockpit.cli import decision_json, lazy, output
from cockpit.cli.root import flag, json_option, root, workspace
from cockpit.model.errors import BadInput
from cockpit.model.evidence import SYMBOLS


@root.command()
@click.argument("id", required=False)
@json_option
def inbox(id: str | None, as_json: bool) -> None:
    """List the decisions that wait for you, or show one with its evidence."""
    from cockpit.tasks import decisions

    ws = workspace()
    if id is None and as_json:
        output.print_json([decision_json.of(one) for one in decisions.waiting(ws)])
    elif id is None:
        rows = [(one.id, one.kind, one.task, one.hash, one.title) for one in decisions.waiting(ws)]
        output.table(("id", "kind", "task", "hash", "title"), rows, "Nothing waits for you.")
    elif as_json:
        one = ws.ledger.decisions.get(id)
        shown: dict[str, object] = {"sections": output.as_data(lazy.evidence.of_decision(ws, one))}
        shown["if_rejected"] = lazy.effects.handler(ws, one).if_rejected() if one.status == "open" else None
        output.print_json(decision_json.of(one) | shown)
    else:
        one = ws.ledger.decisions.get(id)
        output.say(f"{one.id} ({one.kind}, {one.status}): {one.title}\n")
        output.sections(lazy.evidence.of_decision(ws, one))
        if one.status == "open":
            output.say(f"\nIf you reject it: {lazy.effects.handler(ws, one).if_rejected()}")
            output.say(f"To approve: cockpit approve {one.id} --hash {one.hash}")


@root.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option(
    "--hash", "hashes", multiple=True, required=True, help="The hash that you were shown; one for each ID."
)
@flag("--ship", help="For a plan: also ship it if the gate opens.")
@click.option("--except", "excepted", multiple=True, metavar="ROW", help="For a table: leave this row out.")
def approve(ids: tuple[str, ...], hashes: tuple[str, ...], ship: bool, excepted: tuple[str, ...]) -> None:
    """Approve decisions as they were shown."""
    if len(ids) != len(hashes):
        raise BadInput("give one --hash for each ID, in the same order")
    ws, rows = workspace(), [row.strip() for given in excepted for row in given.split(",")]
    for id, hash in zip(ids, hashes, strict=True):
        output.say(lazy.answers.approve(ws, id, hash, ship=ship, excepted=rows))


@root.command()
@click.argument("id")
@click.option("--why", help="The reason, which the next run gets.")
@click.option("--comment", "remarks", multiple=True, metavar="PATH:LINE:TEXT", help="A comment on one line.")
def reject(id: str, why: str | None, remarks: tuple[str, ...]) -> None:
    """Reject a decision, with a reason, with comments on lines, or with both."""
    from cockpit.tasks import comments

    if why is None and not remarks:
        raise BadInput("give a reason with --why TEXT, or a --comment PATH:LINE:TEXT")
    output.say(lazy.answers.reject(workspace(), id, why or "", None, [*map(comments.parse, remarks)]))


@root.command()
@click.argument("id")
@click.argument("text", nargs=-1, required=True)
@click.option("--hash", help="Refuse the answer unless the decision still has this hash.")
def answer(id: str, text: tuple[str, ...], hash: str | None) -> None:
    """Answer with yes, no, words of your own, the size of a raise, or "go except 2"."""
    output.say(lazy.answers.answer(workspace(), id, " ".join(text), hash))


@root.command()
@click.argument("task")
@click.argument("check")
@click.option("--why", required=True, help="The reason, which is kept in the receipt.")
def bypass(task: str, check: str, why: str) -> None:
    """Leave one failing check out of the verdict on a task's latest candidate."""
    output.say(lazy.answers.bypass(workspace(), task, check, why))


@root.command()
@click.argument("task", required=False)
@json_option
def gate(task: str | None, as_json: bool) -> None:
    """Say in one line whether a candidate may land. Exits 1 if a gate is closed."""
    from cockpit.forge.strategies import choosing
    from cockpit.tasks import backlog
    from cockpit.tasks.landing.gate import line

    ws = workspace()
    tasks = [ws.ledger.tasks.get(task)] if task else [one for one in backlog.open_tasks(ws) if one.candidate]
    lines = {one.id: line(ws, one, choosing.strategy(ws)) for one in tasks}
    if as_json:
        gates = [{"task": id, "open": is_open, "line": text} for id, (is_open, text) in lines.items()]
        output.print_json(gates)
    else:
        output.table(("",), [(text,) for _, text in lines.values()], "No candidate waits at the gate.")
    sys.exit(not all(is_open for is_open, _ in lines.values()))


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
