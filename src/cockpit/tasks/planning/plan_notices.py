"""What the operator should know when approving a plan, so that nothing about it is a surprise later."""

from typing import NamedTuple

from cockpit.config.schema import CONFIG_FILE, as_text
from cockpit.model.records import Plan
from cockpit.model.text import count, some
from cockpit.rules import harness
from cockpit.rules.paths import SNAPSHOTS, doctrine, matches, named_by
from cockpit.tasks import harnesses
from cockpit.tasks.planning import own_config
from cockpit.workspace.workspace import Workspace


class Notices(NamedTuple):
    grants: list[str]  # what approving allows, so that the operator is not asked again
    warnings: list[str]  # what may still need the operator


def of(ws: Workspace, plan: Plan) -> Notices:
    contract, grants, warnings = plan.contract, [], []
    opened = _opened(ws, plan)
    if steering := _of_the_harness(ws, plan, opened):
        grants.append(
            f"It may change {some(steering)}, which can steer the checks. You are asked again only if "
            "the change fails under the trunk's version, or leaves a check unable to fail."
        )
    if contract.dependencies:
        packages = count(len(contract.dependencies), "package")
        grants.append(f"It may add {packages}: {', '.join(contract.dependencies)}.")
    if CONFIG_FILE in plan.test_paths:
        old, new = ws.config, own_config.of_plan(ws, plan).config
        changes = [f"`setup` becomes `{as_text(new.setup or '')}`"] if new.setup != old.setup else []
        changed_checks = [name for name, check in new.checks.items() if check != old.checks.get(name)]
        changes += [f"the check {name} changes" for name in changed_checks]
        grants.append(f"It changes {CONFIG_FILE}: {'; '.join(changes) or 'only its comments or layout'}.")
    if rules := [path for path in opened if matches(doctrine(ws.config), path)]:
        warnings.append(f"If the rules in {some(rules)} grow, the ship decision comes to you.")
    locked = [path for path in opened if not matches(contract.unlocks, path)]
    if snapshots := [path for path in locked if matches(SNAPSHOTS, path)]:
        warnings.append(f"If a snapshot changes ({some(snapshots)}), the ship decision comes to you.")
    if plan.uncollected:
        tests = some(plan.uncollected)
        warnings.append(f"No check runs {tests}, so every later change is held to this plan's steps.")
    return Notices(grants, warnings)


def _opened(ws: Workspace, plan: Plan) -> list[str]:
    """Returns the existing and new files that the plan's `scope` or `unlocks` name, apart from its own tests."""
    globs = [*plan.contract.scope, *plan.contract.unlocks]
    if not globs or plan.tests_only:
        return []
    tracked = [path for path in ws.git.entries(plan.tests.base) if named_by(globs, path)]
    new = [glob.lstrip("/") for glob in globs if not set(glob) & set("*?[!") and not glob.endswith("/")]
    return [path for path in dict.fromkeys([*tracked, *new]) if path not in plan.test_paths]


def _of_the_harness(ws: Workspace, plan: Plan, opened: list[str]) -> list[str]:
    if not opened:
        return []
    trunks = harnesses.of_trunk(ws, plan.tests.base, plan.tests.commit, plan.contract, opened)
    steering = [path for path in opened if trunks.kind(path) in ("setting", "pins")]
    return [path for path in steering if harness.declared(plan.contract, path, exists=path in trunks.tracked)]
