"""A contract's way from draft to frozen."""

from msgspec.structs import replace

from cockpit.model.contract import Contract
from cockpit.model.errors import Refused, Unavailable
from cockpit.model.evidence import Approval, Measurement, Result
from cockpit.model.records import Decision, Plan, Task, Work
from cockpit.rules import stops, suites
from cockpit.rules.review import secrets
from cockpit.rules.review.facts import Facts
from cockpit.tasks import autonomy, contracts, decisions
from cockpit.tasks.moves import editing, move
from cockpit.workspace import diffs, steps, worktree
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace


class Unfit(Refused):
    """The contract or its tests cannot be put to the operator as they are."""


def propose(
    ws: Workspace, task: Task, contract: Contract, tests: Work, baseline: Measurement, trail: Trail
) -> Plan:
    """Hold a contract and its tests against the trunk, and make them the task's next revision."""
    if contract.files:
        tree = ws.git.with_files(tests.commit, contract.files)
        tests = Work(tests.base, ws.git.commit(tree, tests.base, "Acceptance tests", "planner"))
        contract = replace(contract, files={})
    try:
        changes, fingerprint = diffs.changes(ws.git, tests.base, tests.commit)
    except diffs.Unreadable as error:
        raise Unfit(str(error)) from None
    protection = contracts.for_planner(ws.config, contract)
    faults = [
        fault for change in changes if (fault := protection.refusal(change.path, change.kind != "added"))
    ]
    if faults := faults + secrets.faults(Facts(changes, redact=ws.redactor.text)):
        raise Unfit("\n".join(faults))
    results = _run_steps(ws, contract, tests.commit, baseline, trail)
    if all(result.status == "pass" for result in results) and not (contract.moves or contract.neutral):
        raise Unfit(
            "every `verify` step already passes on the trunk, so they cannot show that anything was built; "
            "add one that is red today, or name the metric that it `moves`, or say why it is `neutral`"
        )
    with editing(ws, task.id, "planning") as task:
        earlier = ws.ledger.plans.get(task.plan) if task.plan else None
        revision = ws.ledger.plans.count("task = ?", task.id) + 1
        hash = decisions.digest(ws, task.id, revision, contract, fingerprint)
        paths = [change.path for change in changes]
        plan = ws.ledger.plans.add(Plan(task.id, revision, contract, tests, paths, results, hash))
        ws.git.keep(f"{task.id}/{plan.id}", tests.commit)
        edited = task.edited is not None  # the operator was told that it comes back to them
        _adopt(task, plan)
        move(ws, task, "plan-review", f"revision {revision}")
        if not edited and (level := autonomy.approves_plan(ws, task, plan, earlier)):
            approve(ws, task, Approval("autonomy", plan.hash, ws.clock(), f"L{level}"), ship=False)
        else:
            title, proposal = contract.objective, "Build it."
            decisions.ask(ws, Decision("plan", title, hash, task.id, plan.id, proposal=proposal))
    return plan


def approve(ws: Workspace, task: Task, approval: Approval, *, ship: bool) -> None:
    """Call inside `editing`."""
    with ws.ledger.plans.edit(task.plan or "") as plan:
        plan.approval, plan.ship = approval, ship
    task.feedback = ""
    move(ws, task, "ready", f"plan approved by {approval.by}")


def approved(ws: Workspace, task: Task) -> Plan:
    """The builder's only way to a plan, so that no flag, resume or manual fire can start an unapproved one."""
    plan = ws.ledger.plans.get(task.plan)
    if plan.approval is None or plan.approval.hash != plan.hash:
        raise Refused(f"the plan of {task.id} is not approved; see `cockpit inbox`")
    return plan


def with_tests(ws: Workspace, plan: Plan, tip: str) -> str:
    """The trunk plus the acceptance tests. Raises `Unfit` if they no longer apply."""
    if plan.tests.base == tip:
        return plan.tests.commit
    tree, conflicts = ws.git.rebased(plan.tests, tip)
    if conflicts:
        raise Unfit(
            f"the acceptance tests no longer apply to the trunk: {', '.join(conflicts)} changed there"
        )
    return ws.git.commit(tree, tip, "Acceptance tests", "planner")


def steps_before(ws: Workspace, plan: Plan, tip: str, baseline: Measurement, trail: Trail) -> list[Result]:
    """The steps on the trunk plus the tests, without the change."""
    if plan.tests.base == tip:
        return plan.steps
    name = f"baseline:{tip}:{plan.id}"
    results = ws.ledger.fact(name, list[Result])
    if results is None:
        results = _run_steps(ws, plan.contract, with_tests(ws, plan, tip), baseline, trail)
        ws.ledger.remember(name, results)
    return results


def already_met(plan: Plan, before: list[Result]) -> bool:
    """Someone else's commit has turned the steps green."""
    was_red = any(step.status == "fail" for step in plan.steps)
    return was_red and all(step.status == "pass" for step in before)


def test_files(ws: Workspace, plan: Plan) -> dict[str, str]:
    """The acceptance tests that can be shown and edited as text."""
    files = {path: ws.git.read(plan.tests.commit, path) for path in plan.test_paths}
    texts = {path: data.decode(errors="replace") for path, data in files.items() if data is not None}
    return {path: text for path, text in texts.items() if "\ufffd" not in text and "\0" not in text}


def _run_steps(
    ws: Workspace, contract: Contract, commit: str, baseline: Measurement, trail: Trail
) -> list[Result]:
    if not contract.verify:
        return []
    with worktree.checkout(ws, commit, "checks", trail) as tree:
        tree.set_up()
        results = steps.run_steps(tree, contract.verify, baseline, trail)
    if unknown := next((result for result in results if result.status == "unknown"), None):
        raise Unavailable(f"the step {unknown.name} could not run: {unknown.detail}")
    return [replace(result, tests=suites.telling(result.tests)) for result in results]


def _adopt(task: Task, plan: Plan) -> None:
    """A new revision ends all that hung on the old one, apart from the builder's saved work."""
    task.plan, task.candidate, task.unchecked = plan.id, None, False
    task.edited, task.draft, task.ratchet, task.reviewed_paths = None, None, [], None
    task.tally.sent_back = False
    stops.afresh(task.tally)
