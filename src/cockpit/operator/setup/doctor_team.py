"""Doctor's findings on a team's conventions: how commits are made, and what agents get of the team's set-up."""

from collections.abc import Iterator

from cockpit.agents import mcp
from cockpit.git import signing
from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Result
from cockpit.model.text import some
from cockpit.tasks import commit_messages, committing
from cockpit.workspace.team_setup import TeamSetup
from cockpit.workspace.workspace import Workspace

LISTED = 20


def commits(ws: Workspace) -> Result:
    try:
        committing.require_possible(ws)
    except Unavailable as error:
        return Result("commits", "fail", f"nothing can land: {error}")
    signed = "signed with your key" if signing.is_on(ws.git) else "not signed"
    return Result("commits", "pass", f"{commit_messages.style(ws)} subjects, {signed}")


def agents_setup(ws: Workspace) -> Iterator[Result]:
    """Yields nothing for a repository that has no set-up for agents."""
    try:
        team = TeamSetup(ws, ws.tip())
        passed = [
            *(guide.path for guide in team.guides),
            *(f"the skill {skill.name}" for skill in team.skills),
        ]
    except Unavailable as error:
        yield Result("team set-up", "fail", str(error))
        return
    named = {name for agent in ws.config.agents.values() for name in agent.mcp}
    passed += [f"the server {name}" for name in sorted(named)]
    left_out = team.left_out
    try:
        unnamed = [
            name for name in mcp.declared(ws.git.read_through_links(ws.tip(), mcp.FILE)) if name not in named
        ]
        left_out += [f"the server {name} (name it under the agent's `mcp`)" for name in unnamed]
    except Unavailable as error:
        left_out.append(str(error))
    if len(left_out) > LISTED:
        left_out[LISTED:] = [f"{len(left_out) - LISTED} more"]
    if passed or left_out:
        lines = [f"passed on from {ws.trunk}: {some(passed, LISTED) or 'nothing'}"]
        yield Result("team set-up", "pass", "\n".join([*lines, *(f"left out: {one}" for one in left_out)]))
