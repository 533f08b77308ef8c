"""Lets a plan bring its own installs or checks in cockpit.toml. Only the operator can approve such a plan."""

from msgspec.structs import fields, replace

from cockpit.config.schema import CONFIG_FILE, Config
from cockpit.model.errors import BadInput
from cockpit.model.records import Candidate, Plan
from cockpit.workspace.workspace import Workspace, parse_config

PLANNED = ("setup", "dependencies", "checks")  # the keys that a plan may change


def at(ws: Workspace, commit: str) -> Config:
    data = ws.git.read(commit, CONFIG_FILE)
    if data is None:
        raise BadInput(f"it deletes {CONFIG_FILE}")
    return parse_config(data)


def require_plannable(ws: Workspace, commit: str) -> None:
    old, new = ws.config, at(ws, commit)
    changed = [key.name for key in fields(old) if getattr(old, key.name) != getattr(new, key.name)]
    if others := [key for key in changed if key not in PLANNED]:
        raise BadInput(
            f"a plan may change only `setup`, [dependencies] and [checks] in {CONFIG_FILE}, and not `{others[0]}`"
        )
    if gone := [name for name in old.checks if name not in new.checks]:
        raise BadInput(f"a plan may not remove the check `{gone[0]}` from {CONFIG_FILE}")


def of_plan(ws: Workspace, plan: Plan) -> Workspace:
    """Returns `ws` with the plan's changes to `setup`, the dependencies and the checks applied."""
    if CONFIG_FILE not in plan.test_paths:
        return ws
    old, new = at(ws, plan.tests.base), at(ws, plan.tests.commit)
    # Only what the plan changed is applied, since the trunk's config may have moved on.
    setup = new.setup if new.setup != old.setup else ws.config.setup
    dependencies = new.dependencies if new.dependencies != old.dependencies else ws.config.dependencies
    checks = {name: check for name, check in new.checks.items() if check != old.checks.get(name)}
    return ws.under(
        replace(ws.config, setup=setup, dependencies=dependencies, checks=ws.config.checks | checks)
    )


def of_candidate(ws: Workspace, plan: Plan, candidate: Candidate) -> Workspace:
    """Returns `ws` with the config for checking the candidate. From the operator's branch, only the installs count."""
    if candidate.author == "operator" and CONFIG_FILE in candidate.paths:
        return ws.under(ws.config.set_up_as(at(ws, candidate.commit)))
    return of_plan(ws, plan)
