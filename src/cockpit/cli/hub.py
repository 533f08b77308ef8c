"""`cockpit hub ...` and `cockpit digest`."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from cockpit.cli import decision_json, lazy, output
from cockpit.cli.root import PATH, flag, json_option, root, workspace
from cockpit.config.reading import read_file
from cockpit.model.errors import BadInput, Refused
from cockpit.model.text import count


@root.command()
@click.argument("answer", nargs=-1, metavar="[go [except ROW...]]")
@click.option("--hash", help="With an answer: the hash on the page that you read.")
@flag("--markdown", help="Print Markdown.")
@json_option
def digest(answer: tuple[str, ...], hash: str | None, markdown: bool, as_json: bool) -> None:
    """Show the day's page, or approve its decisions in one go."""
    from cockpit.digest import page
    from cockpit.digest.contents import gather

    if bool(answer) != bool(hash):
        raise BadInput("to answer, give both: `cockpit digest go --hash HASH`, with the hash on the page")
    ws = workspace()
    if hash:
        all_through = True
        for through, said in lazy.answers.answer_digest(ws, " ".join(answer), hash):
            (output.say if through else output.remark)(said)
            all_through &= through
        sys.exit(not all_through)
    if as_json:
        found = gather(ws)
        asks = [msgspec.to_builtins(ask) | {"decision": decision_json.of(ask.decision)} for ask in found.asks]
        output.print_json(msgspec.to_builtins(found) | {"asks": asks})
    else:
        output.say((page.markdown if markdown else page.text)(gather(ws)).rstrip())


@root.group()
def hub() -> None:
    """Keep rules, memory and one inbox for several projects."""


@hub.command()
@click.argument("folder", type=PATH, metavar="DIR")
def init(folder: Path) -> None:
    """Make a hub in a new folder. Run in a project, it takes over that project's agents."""
    like = None
    with suppress(Refused):
        like = workspace()
    place = shlex.quote(str(lazy.hubs.create(folder, like).root))
    output.say(f"Made a hub. Add each project with `cockpit -C {place} hub add DIR`,")
    output.say(f"then start its jobs with `cockpit -C {place} start`.")


@hub.command()
@click.argument("folders", nargs=-1, required=True, type=PATH, metavar="DIR...")
@click.option("--name", help="Its name in the hub; by default its folder's.")
def add(folders: tuple[Path, ...], name: str | None) -> None:
    """Add projects to this hub, and print their names."""
    if name and len(folders) > 1:
        raise BadInput("--name goes with one DIR; add the projects one at a time")
    ws = workspace()
    for folder in folders:
        output.say(lazy.hubs.add(ws, folder, name).name)


@hub.command()
@click.argument("name")
def remove(name: str) -> None:
    """Take a project off the hub's list. None of its work is touched."""
    output.say(lazy.hubs.remove(workspace(), name))


@hub.command()
def leave() -> None:
    """Make this project its own hub again."""
    output.say(lazy.hubs.leave(workspace()))


@hub.command()
@json_option
def projects(as_json: bool) -> None:
    """Show every project's loops, level, spend today, movement and open decisions."""
    found = [lazy.projects.load(member) for member in lazy.projects.listed(workspace())]
    if as_json:
        entries = []
        for one in found:
            decisions = [decision_json.of(decision) for decision in one.decisions]
            entries.append(msgspec.to_builtins(one) | {"state": one.state, "decisions": decisions})
        output.print_json(entries)
        return
    rows = []
    for one in found:
        figures = ["?"] * 4
        if one.today is not None:
            figures = [f"L{one.level}", one.today.money, str(len(one.decisions)), "; ".join(one.movement)]
        rows.append((one.name, one.state, *figures))
    output.table(("project", "loops", "level", "today", "inbox", "last 7 days"), rows)
    for one in found:
        if one.problem or one.export:
            output.say(f"! {one.name}: {one.problem or one.export}")


@hub.command()
def export() -> None:
    """Give every project a fresh copy of what is committed in the hub."""
    with lazy.membership.hub_of(workspace()) as found:
        listed = lazy.membership.members(found)
        if not listed:
            raise Refused("this hub has no projects; `cockpit hub add DIR` adds one")
        failures = lazy.export.refresh(found)
        output.say(f"exported {found.tip()[:10]} to {count(len(listed) - len(failures), 'project')}")
    for name, why in failures.items():
        output.remark(f"cockpit: {name}: {why}")
    sys.exit(bool(failures))


@hub.command()
@click.argument("text", nargs=-1)
@click.option("--file", type=PATH, help="A text file, in place of TEXT.")
def send(text: tuple[str, ...], file: Path | None) -> None:
    """Leave a finding in the hub's drop, for the next sweep."""
    if bool(text) == bool(file):
        raise BadInput("give either the finding's TEXT or --file FILE")
    output.say(str(lazy.drop.send(workspace(), "operator", read_file(file) if file else " ".join(text))))


@hub.command()
@json_option
def drop(as_json: bool) -> None:
    """Show where the drop is, and what waits in it."""
    with lazy.membership.hub_of(workspace()) as found:
        place, names = lazy.drop.folder(found), [path.name for path in lazy.drop.contents(found)]
        taken = len(lazy.drop.waiting(found))
        place.mkdir(exist_ok=True)
    if as_json:
        output.print_json({"folder": str(place), "files": names, "without_verdict": taken})
        return
    output.say(str(place))
    output.table(("",), [(name,) for name in names], "The drop is clear.")
    if taken:
        output.remark(f"{count(taken, 'finding')} taken earlier, and waiting for the sweep's verdict")
