"""Turns someone's edits into one commit on the trunk's tip, and rebases that commit when the trunk moves."""

from collections import Counter

from cockpit.git import diffs, merging
from cockpit.model.contract import Contract
from cockpit.model.errors import Refused
from cockpit.model.evidence import Approval, Change
from cockpit.model.records import Candidate, Plan, Resolution, Task, Work
from cockpit.model.results import Build
from cockpit.rules import gate, subjects
from cockpit.rules.paths import is_changelog
from cockpit.tasks import backlog, commit_messages, committing, decisions
from cockpit.tasks.moves import editing, move
from cockpit.tasks.planning import plans, quick
from cockpit.workspace.workspace import Workspace


def draft(
    ws: Workspace,
    task: Task,
    plan: Plan,
    tree: str,
    parent: str,
    author: str,
    said: Build | Candidate | None = None,
    own: Work | None = None,
) -> Candidate:
    """Commits `tree` and returns an unsaved candidate. If the operator is its author, `own` holds their commits."""
    summary, subject = (said.summary, said.subject) if said else ("", "")
    if own and author == "operator":
        rest = subjects.styled(f"Adjust {task.title}", commit_messages.style(ws), "chore")
        commit = committing.replayed(ws, own, parent, tree, f"{rest}\n")
    else:
        message = commit_messages.of_candidate(
            ws, task, plan, diffs.paths(ws.git, parent, tree), summary, subject
        )
        commit = committing.commit(ws, tree, parent, message, author)
    changes, fingerprint = diffs.changes(ws.git, parent, commit)
    hash = decisions.short_hash(ws, plan.hash, fingerprint, task.candidate)
    candidate = Candidate(task.id, plan.id, author, commit, parent, hash, [change.path for change in changes])
    candidate.summary, candidate.subject = summary, subject
    candidate.needs_no_evaluator = quick.needs_no_evaluator(ws, task, candidate.paths)
    return candidate


def adopt(ws: Workspace, task: Task, candidate: Candidate) -> None:
    """Stores the task's new candidate, which has no review, approval or bypass yet. Call this inside `editing`."""
    ws.ledger.candidates.add(candidate)
    ws.git.keep(f"{task.id}/{candidate.id}", candidate.commit)
    task.candidate, task.unchecked, task.unanswered, task.edited_since = candidate.id, True, "", False


def merged(ws: Workspace, task: Task, plan: Plan, candidate: Candidate, onto: str) -> tuple[str, list[str]]:
    """Returns the tree of the candidate rebased onto `onto`, and the paths that conflict. May raise `plans.Unfit`."""
    # The acceptance tests are rebased on their own first, and the builder's edits go on top.
    built = Work(plans.with_tests(ws, plan, candidate.parent), candidate.commit)
    tree, conflicts = merging.rebased(ws.git, built, plans.with_tests(ws, plan, onto))
    if conflicts and task.origin == "prepared" and candidate.author != "operator":
        return _appended(ws, candidate, onto) or (tree, conflicts)
    return tree, conflicts


def rebase(ws: Workspace, task: Task, plan: Plan, candidate: Candidate, tip: str) -> list[str]:
    """Rebases onto `tip` and returns any conflicting paths. An unchanged diff keeps its review and approvals."""
    tree, conflicts = merged(ws, task, plan, candidate, tip)
    if conflicts:
        return conflicts
    moved = draft(ws, task, plan, tree, tip, candidate.author, candidate, candidate.work)
    if not _replace_if_the_same(ws, task, candidate, moved):
        with editing(ws, task.id, task.state) as task:
            moved.artifacts, moved.left_out = candidate.artifacts, candidate.left_out
            adopt(ws, task, moved)
            if task.state == "ship-review":
                move(ws, task, "review", "the rebase changed its lines")
    return []


def stack(ws: Workspace, task: Task, plan: Plan, candidate: Candidate, base: str) -> bool:
    """Rebases onto a commit that has yet to land, but only if that leaves the diff as it is. Returns whether it did."""
    try:
        tree, conflicts = merged(ws, task, plan, candidate, base)
    except plans.Unfit:
        return False
    if conflicts:
        return False
    moved = draft(ws, task, plan, tree, base, candidate.author, candidate, candidate.work)
    return _replace_if_the_same(ws, task, candidate, moved)


def _replace_if_the_same(ws: Workspace, task: Task, candidate: Candidate, moved: Candidate) -> bool:
    before, after = (diffs.changes(ws.git, one.parent, one.commit) for one in (candidate, moved))
    if before[1] != after[1] and not _differ_only_in_changelogs(before[0], after[0]):
        return False
    ws.git.keep(f"{task.id}/{candidate.id}", moved.commit)
    with editing(ws, task.id, task.state) as task, ws.ledger.candidates.edit(candidate.id) as same:
        same.commit, same.parent, same.receipt, same.does_not_stack = moved.commit, moved.parent, None, False
        task.unchecked = True
    return True


def _differ_only_in_changelogs(before: list[Change], after: list[Change]) -> bool:
    """Whether a rebase has only spared a changelog some added lines, such as a heading that it now has already."""

    def is_the_same(old: Change, new: Change) -> bool:
        if not is_changelog(old.path) or old.path != new.path:
            return old == new
        return Counter(new.added) <= Counter(old.added) and Counter(new.removed) <= Counter(old.removed)

    return len(before) == len(after) and all(map(is_the_same, before, after))


def resolution(ws: Workspace, task: Task, plan: Plan, candidate: Candidate) -> Resolution | None:
    """Returns what a new candidate changes in the accepted one that conflicted, if it touches only the conflicts."""
    judged = [one for one in ws.ledger.candidates.where(task=task.id) if one.review or one.needs_no_evaluator]
    earlier = judged[-1] if judged and task.conflict and judged[-1].id == task.conflict.candidate else None
    if not (earlier and gate.is_accepted(earlier)):
        return None
    tree, conflicts = merged(ws, task, plan, earlier, candidate.parent)
    if not conflicts or not set(diffs.paths(ws.git, tree, candidate.commit)) <= set(conflicts):
        return None
    if merging.without_markers(ws.git, tree, conflicts):
        return None  # No edit would show which side was kept.
    # Each commit is made a parent of the next, so that one ref keeps them both.
    marked = ws.git.commit(tree, candidate.parent, "With the conflict")
    resolved = ws.git.commit(ws.git.tree(candidate.commit), marked, "Resolved")
    ws.git.keep(f"{task.id}/{earlier.id}-resolved-{resolved[:8]}", resolved)
    return Resolution(earlier.id, Work(marked, resolved), was_approved=earlier.approval is not None)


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


def offer_prepared(
    ws: Workspace,
    title: str,
    why: str,
    work: Work,
    author: str,
    key: str | None = None,
    *,
    approved_in: str = "",
) -> Task:
    """Adds a task for `work`, which no builder made. It must pass the same checks, evaluator and gate as any.

    `approved_in` names the decision in which the operator has read and approved this very change.
    """
    tip = ws.tip()
    tree, conflicts = merging.rebased(ws.git, work, tip)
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
            candidate = draft(ws, task, plan, tree, tip, author, own=work)
            if approved_in:
                candidate.approval = Approval("operator", candidate.hash, ws.clock(), f"in {approved_in}")
            adopt(ws, task, candidate)
            move(ws, task, "review", f"prepared by {author}")
    return task
