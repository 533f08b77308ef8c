"""Diffs for the operator: a whole change, or what is new in it since the round that they last read."""

from cockpit.git import diffs, merging
from cockpit.model.records import Decision, Work
from cockpit.model.text import count
from cockpit.operator.views.section import Section
from cockpit.rules.totals import total
from cockpit.tasks import comments
from cockpit.workspace.workspace import Workspace


def diff(ws: Workspace, title: str, work: Work) -> Section:
    if not _is_there(ws, work):
        return Section(title, "These commits are no longer in the repository.")
    return Section(title, ws.redactor.text(diffs.patch(ws.git, work.base, work.commit)), "diff", work)


def _is_there(ws: Workspace, work: Work) -> bool:
    return ws.git.maybe("rev-parse", f"{work.base}^{{tree}}", f"{work.commit}^{{tree}}") is not None


def last_read(ws: Workspace, task: str, *effects: type) -> Decision | None:
    """Returns the task's latest decision with one of these effects that the operator has approved or rejected."""
    answered = [one for one in ws.ledger.decisions.where(task=task) if one.status in ("approved", "rejected")]
    return next((one for one in reversed(answered) if isinstance(one.effect, effects)), None)


def since(ws: Workspace, title: str, earlier: Work, now: Work, seen: Decision) -> Section | None:
    """Returns what `now` changes in `earlier`, leaving out what the trunk has gained. None if that cannot be told."""
    if not _is_there(ws, earlier):
        return None
    tree, conflicts = merging.rebased(ws.git, earlier, now.base)
    if conflicts:
        return None
    return diff(ws, title, Work(tree, now.commit))._replace(comments=tuple(seen.comments), is_partial=True)


def comments_of(seen: Decision) -> Section:
    return Section("Your comments", "\n".join(comments.described(seen.comments)), "comments")


def cost(ws: Workspace, task: str) -> str:
    spent = total([fire for fire in ws.ledger.fires.where(task=task) if fire.agent])
    if spent.cost is None:
        return f"{count(spent.runs, 'run')} of unknown cost"
    return f"{spent.money} in {count(spent.runs, 'run')}"
