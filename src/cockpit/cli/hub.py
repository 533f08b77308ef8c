"""`cockpit hub ...` and `cockpit digest`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from cockpit.cli import decision_json, output
from cockpit.cli.root import PATH, json_option, root, workspace
from cockpit.model.errors import BadInput, Refused
from cockpit.model.text import count

if TYPE_CHECKING:
    from cockpit.operator.views.projects import Project


@root.command()
@click.argument("answer", nargs=-1, metavar="[go [except ROW...]]")
@click.option("--hash", help="With an answer: the hash on the page that you read.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@json_option
def digest(answer: tuple[str, ...], hash: str | None, markdown: bool, as_json: bool) -> None:
    """Show the day's page, or approve its decisions in one go."""
    from cockpit.digest import page
    from cockpit.digest.contents import gather

    if bool(answer) != bool(hash):
        raise BadInput("to answer, give both: `cockpit digest go --hash HASH`, with the hash on the page")
    ws = workspace()
    if hash:
        from cockpit.operator.actions import answers

        all_through = True
        for through, said in answers.answer_digest(ws, " ".join(answer), hash):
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
    import shlex

    from cockpit.hub import hubs

    like = None
    with suppress(Refused):
        like = workspace()
    place = shlex.quote(str(hubs.create(folder, like).root))
    output.say(f"Made a hub. Add each project with `cockpit -C {place} hub add DIR`,")
    output.say(f"then start its jobs with `cockpit -C {place} start`.")


@hub.command()
@click.argument("folders", nargs=-1, required=True, type=PATH, metavar="DIR...")
@click.option("--name", help="Its name in the hub; by default its folder's.")
def add(folders: tuple[Path, ...], name: str | None) -> None:
    """Add projects to this hub, and print their names."""
    from cockpit.hub import hubs

    if name and len(folders) > 1:
        raise BadInput("--name goes with one DIR; add the projects one at a time")
    ws = workspace()
    for folder in folders:
        output.say(hubs.add(ws, folder, name).name)


@hub.command()
@click.argument("name")
def remove(name: str) -> None:
    """Take a project off the hub's list. None of its work is touched."""
    from cockpit.hub import hubs

    output.say(hubs.remove(workspace(), name))


@hub.command()
def leave() -> None:
    """Make this project its own hub again."""
    from cockpit.hub import hubs

    output.say(hubs.leave(workspace()))


@hub.command()
@json_option
def projects(as_json: bool) -> None:
    """Show every project's loops, level, spend today, movement and open decisions."""
    from cockpit.operator.views.projects import listed, load

    found = [load(member) for member in listed(workspace())]
    if as_json:
        output.print_json([_project_json(one) for one in found])
        return
    output.table(("project", "loops", "level", "today", "inbox", "last 7 days"), map(_project_row, found))
    for one in found:
        if one.problem or one.export:
            output.say(f"! {one.name}: {one.problem or one.export}")


def _project_json(project: "Project") -> object:
    decisions = [decision_json.of(decision) for decision in project.decisions]
    return msgspec.to_builtins(project) | {"state": project.state, "decisions": decisions}


def _project_row(one: "Project") -> tuple[object, ...]:
    if one.today is None:
        return one.name, one.state, "?", "?", "?", "?"
    return one.name, one.state, f"L{one.level}", one.today.money, len(one.decisions), "; ".join(one.movement)


@hub.command()
def export() -> None:
    """Give every project a fresh copy of what is committed in the hub."""
    from cockpit.hub import membership
    from cockpit.hub.export import refresh

    with membership.hub_of(workspace()) as found:
        listed = membership.members(found)
        if not listed:
            raise Refused("this hub has no projects; `cockpit hub add DIR` adds one")
        failures = refresh(found)
        output.say(f"exported {found.tip()[:10]} to {count(len(listed) - len(failures), 'project')}")
    for name, why in failures.items():
        output.remark(f"cockpit: {name}: {why}")
    sys.exit(bool(failures))


@hub.command()
@click.argument("text", nargs=-1)
@click.option("--file", type=PATH, help="A text file, in place of TEXT.")
def send(text: tuple[str, ...], file: Path | None) -> None:
    """Leave a finding in the hub's drop, for the next sweep."""
    from cockpit.config.reading import read_file
    from cockpit.hub.drop import send as leave_finding

    if bool(text) == bool(file):
        raise BadInput("give either the finding's TEXT or --file FILE")
    output.say(str(leave_finding(workspace(), "operator", read_file(file) if file else " ".join(text))))


@hub.command()
@json_option
def drop(as_json: bool) -> None:
    """Show where the drop is, and what waits in it."""
    from cockpit.hub import membership
    from cockpit.hub.drop import contents, folder, waiting

    with membership.hub_of(workspace()) as found:
        place, names, taken = folder(found), [path.name for path in contents(found)], len(waiting(found))
        place.mkdir(exist_ok=True)
    if as_json:
        output.print_json({"folder": str(place), "files": names, "without_verdict": taken})
        return
    output.say(str(place))
    output.table(("",), [(name,) for name in names], "The drop is clear.")
    if taken:
        output.remark(f"{count(taken, 'finding')} taken earlier, and waiting for the sweep's verdict")
