"""Making a hub, and adding and removing its projects."""

import re
import tomllib
from contextlib import closing, suppress
from pathlib import Path

from cockpit.config.reading import nearest
from cockpit.config.schema import CONFIG_FILE, Hub
from cockpit.git.commands import Git, identity
from cockpit.hub import export, membership
from cockpit.hub.membership import Member
from cockpit.ledger import locks
from cockpit.model.errors import BadInput, Refused
from cockpit.model.text import one_line
from cockpit.workspace.workspace import Workspace

MEMORY = Hub().memory
CONFIG = f"""trunk = "main"

# The gate needs one check that runs.
[checks]
memory = "test -f {MEMORY}"

# A hub has no product to analyse.
[loops.analyst]
enabled = false

[hub]
# daily_cost = 50.0  # US dollars a day, for all its projects together
"""
README = f"""# Hub

What is committed here reaches the agents of every project that `cockpit hub add` has added.

| Path | Holds |
| --- | --- |
| `.cockpit/rules/` | rules, as Markdown, for every run |
| `.cockpit/skills/` | files that a run can read when it needs them |
| `.cockpit/packs/NAME.md` | context for the project of that name |
| `{MEMORY}` | what has been learnt |
"""


def create(folder: Path, like: Workspace | None = None) -> Workspace:
    """Makes a hub in a new repository, with the `[agents]` and `[box]` settings of the project `like`."""
    import tomli_w

    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        hint = "A workspace is a hub once `cockpit hub add` is run in it"
        raise BadInput(f"{folder} is not empty; name a new folder. {hint}")
    own = tomllib.loads(like.git.text(like.tip(), CONFIG_FILE) or "") if like else {}
    taken = tomli_w.dumps({key: own[key] for key in ("agents", "box") if key in own})
    files = {CONFIG_FILE: f"{CONFIG}\n{taken}".rstrip() + "\n", "README.md": README, MEMORY: "# Memory\n"}
    export.unpack({path: text.encode() for path, text in files.items()}, folder)
    git = Git(folder)
    git("init", "--initial-branch=main")
    git("add", "--all", "--force")
    git("commit", "--no-gpg-sign", "--message=Start the hub", env=identity("hub"))
    return Workspace(folder)


def add(ws: Workspace, path: Path, name: str | None = None) -> Member:
    """Adds the project at `path` to the hub of `ws`. Nothing is written to either checkout."""
    with membership.hub_of(ws) as hub, closing(Workspace(path, ws.clock)) as project:
        try:
            project.reload()
        except BadInput as error:
            raise BadInput(f"in {project.root}: {error}") from None
        with locks.hold(hub.lock("projects")):
            from_folder = re.sub(r"[^\w.-]+", "-", project.root.name).strip(".-")
            name = name or membership.name_in(hub, project) or from_folder
            member = Member(name, str(project.root), str(project.state_dir))
            others = [other for other in membership.members(hub) if other.state_dir != member.state_dir]
            # A project that has moved replaces its old entry, whose folder is gone.
            others = [other for other in others if other.name != name or Path(other.path).exists()]
            _check_may_join(hub, project, name, others)
            membership.record_members(hub, [*others, member])
            membership.record_hub(project, hub)
        if failure := export.refresh(hub).get(name):
            raise Refused(f"{name} is added, but its export failed: {failure}")
    return member


def remove(ws: Workspace, name: str) -> str:
    with membership.hub_of(ws) as hub, locks.hold(hub.lock("projects")):
        listed = membership.members(hub)
        member = next((member for member in listed if member.name == name), None)
        if member is None:
            near = nearest(name, [member.name for member in listed])
            hint = f"did you mean `{near}`?" if near else "it has none"
            raise BadInput(f"the hub has no project `{one_line(name, 40)}`; {hint}")
        membership.record_members(hub, [other for other in listed if other != member])
    with suppress(Refused), closing(membership.open_at(member.path, ws.clock)) as project:
        membership.record_hub(project, None)
        if project.config.hub.path:
            return f"{name} is removed; take `hub.path` out of its {CONFIG_FILE} too"
    return f"{name} is removed, and is its own hub again"


def leave(ws: Workspace) -> str:
    """Takes this project out of its hub, even if the hub is gone."""
    if ws.config.hub.path:
        raise Refused(f"{CONFIG_FILE} names the hub; take `hub.path` out, and commit that")
    if membership.hub_path(ws) is None:
        raise Refused("this project is its own hub already")
    with suppress(Refused), membership.hub_of(ws) as hub:
        if name := membership.name_in(hub, ws):
            remove(hub, name)
    membership.record_hub(ws, None)
    return "this project is its own hub again"


def _check_may_join(hub: Workspace, project: Workspace, name: str, others: list[Member]) -> None:
    if project.git_dir == hub.git_dir:
        raise BadInput("that is the hub itself; name a project's folder")
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise BadInput(f"`{one_line(name, 40)}` cannot be a name; give --name letters, digits, - and _")
    if name.casefold() in (other.casefold() for other in (hub.root.name, *(one.name for one in others))):
        raise BadInput(f"the name `{name}` is taken in this hub; give another with --name")
    if membership.members(project):
        raise Refused(f"{project.root} is a hub with projects of its own; add those in its place")
    current = membership.hub_path(project)
    if current not in (None, hub.root) and (project.config.hub.path or (current and current.exists())):
        raise Refused(f"{project.root} has the hub {current}; run `cockpit hub leave` there first")
