"""Commits that no builder makes: the operator's own branch, and changes to cockpit's own files."""

from cockpit.model.contract import Contract
from cockpit.model.errors import Refused
from cockpit.model.evidence import Approval
from cockpit.model.records import Plan, Task, Work
from cockpit.tasks import backlog, decisions
from cockpit.tasks.judging import candidates
from cockpit.tasks.moves import editing, move
from cockpit.workspace.workspace import Workspace


def offer(ws: Workspace, title: str, why: str, work: Work, author: str, key: str | None = None) -> Task:
    """Adds a task with `work` as its candidate. It must pass the same checks, evaluator and gate as a builder's."""
    tip = ws.tip()
    tree, conflicts = ws.git.rebased(work, tip)
    if conflicts:
        raise Refused(f"it conflicts with {ws.trunk} in {', '.join(conflicts)}; rebase it first")
    if tree == ws.git.tree(tip):
        raise Refused(f"it changes nothing that is not on {ws.trunk} already")
    contract = Contract(title, [], neutral=why)
    with ws.ledger.transaction():
        added = backlog.add(ws, title, origin="prepared", contract=contract, key=key)
        with editing(ws, added.id) as task:
            hash = decisions.short_hash(ws, task.id, contract)
            plan = Plan(task.id, 1, contract, Work(tip, tip), [], [], hash)
            plan.approval = Approval("operator", hash, ws.clock(), "a prepared commit has no plan to approve")
            task.plan = ws.ledger.plans.add(plan).id
            candidates.adopt(ws, task, candidates.draft(ws, task, plan, tree, tip, author, like=work.commit))
            move(ws, task, "review", f"prepared by {author}")
    return task
