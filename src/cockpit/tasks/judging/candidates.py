"""Turns someone's edits into one commit on the trunk's tip, and rebases that commit when the trunk moves."""

from collections.abc import Mapping

from cockpit.git import diffs
from cockpit.git.commands import identity
from cockpit.model.contract import Contract
from cockpit.model.errors import Refused
from cockpit.model.evidence import Approval
from cockpit.model.records import Candidate, Plan, Task, Work
from cockpit.tasks import backlog, decisions, describe
from cockpit.tasks.moves import editing, move
from cockpit.tasks.planning import plans
from cockpit.workspace.workspace import Workspace


def draft(
    ws: Workspace, task: Task, plan: Plan, tree: str, parent: str, author: str, like: str | None = None
) -> Candidate:
    """Commits `tree` and returns an unsaved candidate. The operator's work takes its git author from commit `like`."""
    who = _author_of(ws, like) if like and author == "operator" else author
    commit = ws.git.commit(tree, parent, describe.commit_message(task, plan), who)
    changes, fingerprint = diffs.changes(ws.git, parent, commit)
    hash = decisions.short_hash(ws, plan.hash, fingerprint, task.candidate)
    return Candidate(task.id, plan.id, author, commit, parent, hash, [change.path for change in changes])


def adopt(ws: Workspace, task: Task, candidate: Candidate) -> None:
    """Stores the task's new candidate, which has no review, approval or bypass yet. Call this inside `editing`."""
    ws.ledger.candidates.add(candidate)
    ws.git.keep(f"{task.id}/{candidate.id}", candidate.commit)
    task.candidate, task.unchecked, task.unanswered = candidate.id, True, ""


def rebase(ws: Workspace, task: Task, plan: Plan, candidate: Candidate, tip: str) -> list[str]:
    """Rebases onto `tip` and returns any conflicting paths. An unchanged diff keeps its review and approvals."""
    # The acceptance tests are rebased on their own first, and the builder's edits go on top.
    built = Work(plans.with_tests(ws, plan, candidate.parent), candidate.commit)
    tree, conflicts = ws.git.rebased(built, plans.with_tests(ws, plan, tip))
    if conflicts and task.origin == "prepared" and candidate.author != "operator":
        tree, conflicts = _appended(ws, candidate, tip) or (tree, conflicts)
    if conflicts:
        return conflicts
    moved = draft(ws, task, plan, tree, tip, candidate.author, like=candidate.commit)
    before, after = (diffs.changes(ws.git, one.parent, one.commit)[1] for one in (candidate, moved))
    with editing(ws, task.id, task.state) as task:
        if before == after:
            with ws.ledger.candidates.edit(candidate.id) as same:
                same.commit, same.parent, same.receipt = moved.commit, tip, None
            ws.git.keep(f"{task.id}/{candidate.id}", moved.commit)
            task.unchecked = True
        else:
            moved.artifacts, moved.left_out = candidate.artifacts, candidate.left_out
            adopt(ws, task, moved)
            if task.state == "ship-review":
                move(ws, task, "review", "the rebase changed its lines")
    return []


def _appended(ws: Workspace, candidate: Candidate, tip: str) -> tuple[str, list[str]] | None:
    """Redoes the candidate's appends on `tip`, where git sees a conflict. Returns None if it has other edits too."""
    files = {}
    for path in candidate.paths:
        old = ws.git.text(candidate.parent, path) or ""
        new, now = ws.git.text(candidate.commit, path) or "", ws.git.text(tip, path) or ""
        if not new.startswith(old):
            return None
        if now and not now.endswith("\n"):
            now += "\n"
        files[path] = now + new.removeprefix(old)
    return ws.git.with_files(tip, files), []


def _author_of(ws: Workspace, commit: str) -> Mapping[str, str]:
    name, _, email = ws.git("log", "-1", "--no-show-signature", "--format=%an%n%ae", commit).partition("\n")
    return identity("reviewer") | {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email}


def offer_prepared(
    ws: Workspace, title: str, why: str, work: Work, author: str, key: str | None = None
) -> Task:
    """Adds a task for `work`, which no builder made. It must pass the same checks, evaluator and gate as any."""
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
            adopt(ws, task, draft(ws, task, plan, tree, tip, author, like=work.commit))
            move(ws, task, "review", f"prepared by {author}")
    return task
