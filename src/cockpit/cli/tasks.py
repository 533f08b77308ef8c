"""`cockpit task ...` and `cockpit submit`."""

import sys
from pathlib import Path

import click
import msgspec

from cockpit.cli import lazy, output
from cockpit.cli.root import flag, json_option, root, workspace
from cockpit.config.reading import decode, read_file
from cockpit.model import limits
from cockpit.model.errors import BadInput

_FILE = click.Path(path_type=Path, dir_okay=False)


@root.group()
def task() -> None:
    """Add, list and change tasks."""


@task.command()
@click.argument("text", nargs=-1)
@click.option("--contract", type=_FILE, help="A ready contract, in place of TEXT.")
@click.option("--after", multiple=True, metavar="ID", help="Plan it once this task has shipped.")
@flag("--milestone", help="At L4: have it split into ordered tasks, which you approve once.")
@flag("--quick", help="Your words are the contract: no planner runs, and you decide only whether it ships.")
@click.option("--agent", metavar="NAME", help="Plan and build it with this one of [agents].")
@click.option(
    "--model", metavar="NAME", help="Plan and build it with this model, or with `small` or `large`."
)
@click.option("--cost", metavar="USD", help="The budget of each of its fires.")
def add(
    text: tuple[str, ...],
    contract: Path | None,
    after: tuple[str, ...],
    milestone: bool,
    quick: bool,
    **choices: str | None,
) -> None:
    """Add a task and print its id. With `-` as TEXT, it is read from standard input."""
    if bool(text) == bool(contract):
        raise BadInput("give either the task's TEXT or --contract FILE")
    if milestone and contract:
        raise BadInput("a milestone is given as TEXT; leave out --contract or --milestone")
    if quick and (milestone or contract):
        raise BadInput("a quick task is only its TEXT; leave out --quick, or --contract and --milestone")
    ws, words = workspace(), _standard_input() if text == ("-",) else " ".join(text)
    with ws.ledger.transaction():
        if contract:
            added = lazy.backlog.add_contract(ws, contract, after)
        elif milestone:
            added = lazy.backlog.add_milestone(ws, words, after)
        else:
            added = lazy.backlog.add(ws, words, after, quick=quick)
        lazy.backlog.choose(ws, added.id, **choices)
    output.say(added.id)


def _standard_input() -> str:
    return decode(sys.stdin.buffer.read(limits.INPUT_FILE), "standard input").replace("\r\n", "\n")


@task.command("import")
@click.argument("file", type=_FILE)
def import_(file: Path) -> None:
    """Add the open items of a Markdown checklist, each once."""
    added, known = lazy.backlog.import_checklist(workspace(), file)
    for one in added:
        output.say(one.id)
    output.remark(f"{len(added)} added, {known} there already" if known else f"{len(added)} added")


@task.command("list")
@flag("--open", "only_open", help="Only open tasks, in the backlog's order.")
@json_option
def list_(only_open: bool, as_json: bool) -> None:
    """List the tasks, with what each waits for."""
    from cockpit.tasks.queue import Queue

    ws = workspace()
    queue = Queue(ws)
    rows = []
    for one in queue.tasks if only_open else ws.ledger.tasks.where():
        row = {"id": one.id, "title": one.title, "state": one.state, "after": one.after}
        rows.append({**row, "waiting": queue.waits_for(one)})
    if as_json:
        output.print_json(rows)
    else:
        cells = [(row["id"], row["state"], row["title"], row["waiting"]) for row in rows]
        empty = "No tasks; `cockpit task add TEXT` adds one."
        output.table(("id", "state", "title", "waiting"), cells, empty)


@task.command()
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Show a task with its history, contract, receipt and diff."""
    from cockpit.tasks.queue import Queue

    ws = workspace()
    queue = Queue(ws)
    found = ws.ledger.tasks.get(id)
    if not as_json:
        output.sections(lazy.evidence.of_task(ws, found))
        return
    plan = ws.ledger.plans.get(found.plan) if found.plan else None
    candidate = ws.ledger.candidates.get(found.candidate) if found.candidate else None
    details = {"plan": plan, "candidate": candidate, "waiting": queue.waits_for(found)}
    output.print_json(msgspec.to_builtins(found) | details)


@task.command()
@click.argument("id")
@click.option("--file", type=_FILE, help="Take the new text from here, in place of $EDITOR.")
def edit(id: str, file: Path | None) -> None:
    """Edit a task's words or, once it has one, its contract."""
    ws = workspace()
    text, suffix = shown = lazy.backlog.editable(ws, id)
    while (edited := read_file(file) if file else click.edit(text, extension=suffix)) is not None:
        try:
            output.say(lazy.backlog.edit(ws, id, edited, shown))
            return
        except BadInput as error:
            if file or not click.confirm(f"{error}\nEdit it again?", default=True, err=True):
                raise
            text = edited
    output.remark("Not saved, so nothing has changed.")


@task.command()
@click.argument("id")
@click.option("--before", metavar="ID", help="The task to put it ahead of; without this, it goes last.")
def move(id: str, before: str | None) -> None:
    """Change a task's place in the backlog."""
    lazy.backlog.place(workspace(), id, before)


@task.command()
@click.argument("id")
@click.argument("step")
def strike(id: str, step: str) -> None:
    """Take back a step that an evaluator's rejection added."""
    output.say(lazy.backlog.strike(workspace(), id, step))


@task.command()
@click.argument("id")
def drop(id: str) -> None:
    """Drop a task. Its work stays under refs/cockpit/."""
    output.say(lazy.backlog.drop(workspace(), id))


@root.command()
@click.argument("branch")
def submit(branch: str) -> None:
    """Send a branch of your own through the gate, and print its task's id."""
    output.say(lazy.submitting.submit(workspace(), branch).id)
