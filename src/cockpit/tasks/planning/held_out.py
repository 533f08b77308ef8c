"""Acceptance tests that are hidden from the builder, to catch code that is written to pass only the visible ones."""

from collections.abc import Sequence

from msgspec.structs import replace

from cockpit.git import diffs
from cockpit.model.contract import Contract, Step
from cockpit.model.records import Plan, Task
from cockpit.rules import acceptance
from cockpit.tasks import backlog
from cockpit.tasks.moves import editing
from cockpit.workspace.workspace import Workspace

QUOTE_LENGTH = 12  # the shortest line of a hidden test that counts as quoted, and not as a chance match


def with_steps(ws: Workspace, contract: Contract, paths: Sequence[str]) -> Contract:
    """Returns the contract with a step added for each held-out test that has none of its own."""
    added = []
    for path in acceptance.holding_tests(contract, contract.held_out):
        if not _own_steps(contract, paths, path):
            step = acceptance.step_for(path, contract, paths, ws.config.checks.get("tests"))
            added += [replace(step, name=f"held out: {path}")] if step else []
    return replace(contract, verify=[*contract.verify, *added])


def _own_steps(contract: Contract, paths: Sequence[str], path: str) -> list[Step]:
    """Returns the steps that run the held-out `path` and no visible test, so that a failure must come from `path`."""
    of_visible = acceptance.steps_for(contract.verify, [one for one in paths if one not in contract.held_out])
    return [step for step in acceptance.steps_for(contract.verify, [path]) if step not in of_visible]


def any_hidden(ws: Workspace) -> bool:
    """Whether any open task has hidden tests. All tasks count, since one task's builder could leak another's tests."""
    planned = (task for task in backlog.open_tasks(ws) if task.plan)
    return any(hidden(task, ws.ledger.plans.get(task.plan)) for task in planned)


def hidden(task: Task, plan: Plan) -> list[str]:
    return [path for path in plan.contract.held_out if path not in task.shown]


def for_builder(plan: Plan, paths: Sequence[str]) -> Contract:
    """Returns the contract with the hidden `paths` taken out of its steps, since the builder cannot run them."""
    withheld = [step for path in paths for step in _own_steps(plan.contract, plan.test_paths, path)]
    steps = [acceptance.without(step, paths) for step in plan.contract.verify if step not in withheld]
    return replace(plan.contract, verify=steps, held_out=list(paths))


def taken_from(ws: Workspace, start: str, tip: str, paths: Sequence[str]) -> str:
    """Returns a commit like `start`, the trunk plus the acceptance tests, whose history never held `paths`."""
    if not paths:
        return start
    return ws.git.commit(ws.git.with_paths(start, tip, paths), tip, "Acceptance tests", "planner")


def put_into(ws: Workspace, built: str, base: str, start: str, paths: Sequence[str]) -> str:
    """Returns `built`'s tree plus the hidden `paths`. If the builder wrote one, that stays, and is refused later."""
    if not paths:
        return ws.git.tree(built)
    touched = diffs.paths(ws.git, base, built)
    return ws.git.with_paths(built, start, [path for path in paths if path not in touched])


def show_failed(ws: Workspace, task: Task, plan: Plan) -> Task:
    """Before a build, stops hiding each test that the last candidate failed or that the builder's feedback quotes."""
    told = "\n".join([task.feedback, *task.answers, *(step.command for step in task.ratchet)])
    paths = hidden(task, plan)
    shown = [path for path in paths if _failed(ws, task, plan, path) or _is_quoted(ws, plan, path, told)]
    if shown:
        with editing(ws, task.id, task.state) as task:
            task.shown = [*task.shown, *shown]
    return task


def _failed(ws: Workspace, task: Task, plan: Plan, path: str) -> bool:
    receipt = ws.ledger.candidates.get(task.candidate).receipt if task.candidate else None
    if receipt is None:
        return False
    # A held-out test with no step of its own runs only inside a check.
    labels = [step.label for step in _own_steps(plan.contract, plan.test_paths, path)]
    results = [step for step in receipt.steps if step.name in labels] if labels else receipt.checks
    return any(result.status == "fail" for result in results)


def _is_quoted(ws: Workspace, plan: Plan, path: str, text: str) -> bool:
    if not text.strip():
        return False
    changes = diffs.changes(ws.git, plan.tests.base, plan.tests.commit)[0]
    visible = [line for one in changes if one.path not in plan.contract.held_out for line in one.added]
    lines = {line.strip() for one in changes if one.path == path for line in one.added}
    quoted = [line for line in lines if len(line) >= QUOTE_LENGTH and line in text]
    return any(line not in "\n".join(visible) for line in quoted)
