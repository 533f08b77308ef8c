"""The operator's answers. They only record; the supervisor or the next `run` acts on them."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from cockpit.config.units import Duration
from cockpit.model.errors import BadInput, Refused
from cockpit.model.evidence import Approval, Bypass
from cockpit.model.records import Decision, Message, Move, Task
from cockpit.model.spend import BUDGETS
from cockpit.model.text import one_line, trim
from cockpit.operator import rejection
from cockpit.operator.rejection import Rejection
from cockpit.rules import questions, stops
from cockpit.tasks import assessment, backlog, decisions, landing, milestones, plans, spending, stalls, tables
from cockpit.tasks.moves import editing, move
from cockpit.workspace.workspace import Workspace

# Words go to the agent. They do not do what approving would.
_WITHHELD = {
    "raise": " with the same budget; only a figure raises it",
    "spread": "; the further files are not allowed, and the builder gets your words",
    "strike": "; the step stands, and the builder gets your words",
}


def approve(ws: Workspace, id: str, hash: str, *, ship: bool = False, excepted: Collection[str] = ()) -> str:
    """`hash` is the one that the operator was shown. Returns what happens next."""
    with _answering(ws, id, hash) as decision:
        if ship and decision.kind not in ("plan", "ship"):
            raise BadInput(
                f"--ship goes with a plan, and {decision.id} is a {decision.kind} decision; leave it out"
            )
        if unknown := set(excepted) - {row.id for row in decision.rows}:
            raise BadInput(
                f"{decision.id} has no row {one_line(min(unknown))}; see `cockpit inbox {decision.id}`"
            )
        _close(ws, decision, "approved", f"except {', '.join(sorted(excepted))}" if excepted else "")
        if decision.task is None:
            return _approve_for_workspace(ws, decision, excepted)
        with editing(ws, decision.task) as task:
            if decision.kind == "table":
                parts = milestones.accept(ws, task, decision, excepted)
                return f"{task.id} is split into {', '.join(part.id for part in parts)}"
            return _approve_for_task(ws, decision, task, ship)


def reject(ws: Workspace, id: str, why: str, hash: str | None = None) -> str:
    why = backlog.clean_text(why)
    with _answering(ws, id, hash) as decision:
        outcome = rejection.of(ws, decision)
        if outcome is Rejection.IMPOSSIBLE:
            raise Refused(f"{decision.id}: {outcome}")
        _close(ws, decision, "rejected", why)
        if decision.task is None:
            return outcome
        with editing(ws, decision.task) as task:
            return _reject_for_task(ws, decision, task, outcome)


def answer(ws: Workspace, id: str, text: str, hash: str | None = None) -> str:
    """Yes approves and no rejects. Other words, or a figure, take the place of the proposed answer."""
    text, shown = backlog.clean_text(text), ws.ledger.decisions.get(id)
    # To an agent's own question, "yes" and "no" are answers like any other.
    if shown.effect == "resume" and decisions.is_an_agents(ws, shown):
        if questions.is_no_answer(text):
            return approve(ws, id, hash or shown.hash)
        return _pass_on(ws, id, text, hash)
    drops = rejection.of(ws, shown) is Rejection.DROP
    if questions.is_dissent(text, drops=drops):
        return reject(ws, id, text, hash)
    assents = questions.is_assent(text, shown)
    if shown.kind in ("plan", "ship", "bypass"):
        if assents and hash:
            return approve(ws, id, hash)
        raise Refused(f"a {shown.kind} decision takes `cockpit approve` or `cockpit reject`")
    if shown.kind == "table":
        rows = [] if assents else _table_answer(text)
        if hash is None and shown.changed:
            raise Refused(
                f"{shown.id} has changed since it was first shown; read it again, and answer with --hash"
            )
        return approve(ws, id, hash or shown.hash, excepted=rows)
    if assents or questions.is_no_answer(text):
        return approve(ws, id, hash or shown.hash)
    if shown.effect == "drop":
        return _answer_about_dropping(ws, shown, text, hash)
    refuses_to_spend = shown.kind in ("budget", "stall") and questions.is_refusal(text)
    if refuses_to_spend or (drops and questions.opens_with_no(text)):
        raise BadInput(
            f"any answer lets the work go on; to refuse, use `cockpit reject {shown.id} --why TEXT`"
        )
    if shown.task is None and shown.kind == "blocker":
        raise BadInput(f"no agent would hear that; answer {shown.id} with yes or no")
    return _pass_on(ws, id, text, hash)


def _answer_about_dropping(ws: Workspace, shown: Decision, text: str, hash: str | None) -> str:
    """Words keep the task. For a commit that no builder mends, they ask for another review with them in hand."""
    if questions.opens_with_yes(text):
        raise BadInput(f"answer {shown.id} with yes to drop the task, or with no to keep it")
    task = ws.ledger.tasks.get(shown.task)
    if task.origin == "prepared" and task.resume and not questions.is_refusal(text):
        return _pass_on(ws, shown.id, text, hash)
    return reject(ws, shown.id, text, hash)


def _pass_on(ws: Workspace, id: str, text: str, hash: str | None) -> str:
    with _answering(ws, id, hash) as decision:
        amount = _amount(decision, text) if decision.effect == "raise" else None
        if amount is not None:
            decision.amount = amount
        _close(ws, decision, "answered", text)
        if decision.task is None:
            if amount is None:
                ws.ledger.messages.add(Message("directive", text, "implementer"))
            return _approve_for_workspace(ws, decision, ())
        with editing(ws, decision.task) as task:
            if amount is None:
                _tell(task, decision, text)
            else:
                _raise(decision, task)
            withheld = _WITHHELD.get(decision.effect, "") if amount is None else ""
            return _resume(ws, task, f"{decision.id} answered") + withheld


def bypass(ws: Workspace, task_id: str, check: str, why: str) -> str:
    why = backlog.clean_text(why)
    with landing.locked(ws), editing(ws, task_id) as task:
        return _grant(ws, task, check, why)


@contextmanager
def _answering(ws: Workspace, id: str, hash: str | None) -> Iterator[Decision]:
    with landing.locked(ws), ws.ledger.transaction():
        decision = ws.ledger.decisions.get(id)
        if decision.status != "open":
            raise Refused(f"{decision.id} is already {decision.status}; `cockpit inbox` shows what waits")
        if hash is not None and hash.strip() != decision.hash:
            raise Refused(
                f"that is not the hash of {decision.id} as it stands; read it again with `cockpit inbox {decision.id}`"
            )
        yield decision
        spending.offer_raise(ws)


def _close(ws: Workspace, decision: Decision, status: decisions.Closing, said: str) -> None:
    decision.status, decision.answer, decision.closed = status, said, ws.clock()
    ws.ledger.decisions.save(decision)


def _approve_for_workspace(ws: Workspace, decision: Decision, excepted: Collection[str]) -> str:
    if decision.kind == "table":
        tables.apply(ws, decision, excepted)
        return f"{len(decision.rows) - len(set(excepted))} of {len(decision.rows)} rows are applied"
    if decision.kind == "blocker":
        return f"{decision.id} is approved. {decision.proposal}".strip()
    if decision.kind == "stall" and decision.key:
        stalls.lift(ws, decision.key.removeprefix("stall:"))
    elif decision.effect == "raise":
        spending.raise_today(ws, decision.target.removeprefix("daily_"), decision.amount)
    return "the loops go on"


def _approve_for_task(ws: Workspace, decision: Decision, task: Task, ship: bool) -> str:
    approval = Approval("operator", decision.hash, ws.clock())
    if decision.kind == "plan":
        plans.approve(ws, task, approval, ship=ship)
        return f"{task.id} will be built" + ", and will ship if the gate opens" * ship
    if decision.kind == "ship":
        with ws.ledger.candidates.edit(decision.subject or "") as candidate:
            candidate.approval = approval
        ws.ledger.moves.add(Move(task.id, task.state, "approved by the operator"))
        return f"{task.id} will land on {ws.trunk}"
    if decision.kind == "bypass":
        asked = ws.ledger.candidates.get(decision.subject).asks
        return _grant(
            ws, task, decision.target, f"granted as asked: {asked.why}" if asked else "a one-time exception"
        )
    if decision.effect == "drop":
        backlog.drop(ws, task, f"{decision.id} approved")
        return f"{task.id} is dropped"
    if decision.effect == "raise":
        _raise(decision, task)
    elif decision.effect == "spread":
        task.reviewed_paths = [
            *(task.reviewed_paths or []),
            *ws.ledger.candidates.get(decision.subject).paths,
        ]
        task.resume, task.feedback = "review", ""
    elif decision.effect == "strike":
        task.strike(decision.target)
    elif decision.kind == "question":
        _tell(task, decision, decision.proposal)
    return _resume(ws, task, f"{decision.id} approved")


def _reject_for_task(ws: Workspace, decision: Decision, task: Task, outcome: Rejection) -> str:
    why = decision.answer
    if outcome is Rejection.DROP:
        backlog.drop(ws, task, f"{decision.id} rejected: {why}")
        return f"{task.id} is dropped; its work stays under refs/cockpit/{task.id}/"
    if outcome is Rejection.REPLAN:
        task.feedback = f"The operator rejected the plan: {why}"
        task.answers.append(why)
        move(ws, task, "queued", f"plan rejected: {why}")
        return f"{task.id} will be planned again"
    if outcome is Rejection.REBUILD:
        if decision.kind == "ship":
            task.feedback, task.reviewed_paths = f"The operator rejected the change: {why}", None
        else:
            task.feedback = f"The operator refused the bypass: {why}\n\n{task.feedback}"
        task.unchecked = False
        task.answers.append(why)
        stops.afresh(task.tally)
        move(ws, task, "ready", f"{decision.kind} rejected: {why}")
        return f"{task.id} will be built again"
    _tell(task, decision, why)
    if outcome is Rejection.KEEP_PARKED:
        ws.ledger.moves.add(Move(task.id, task.state, one_line(f"kept by the operator: {why}", 300)))
        way_on = (
            "submit a mended branch, or overrule a check with `cockpit bypass`"
            if task.origin == "prepared"
            else f"change it with `cockpit task edit {task.id}`"
        )
        return f"{task.id} is kept, and stays parked; to go on, {way_on}"
    return _resume(ws, task, f"{decision.id} rejected: {why}") + _WITHHELD.get(decision.effect, "")


def _grant(ws: Workspace, task: Task, check: str, why: str) -> str:
    candidate = ws.ledger.candidates.last("task = ?", task.id)
    if not task.open or task.state == "landed":
        raise Refused(f"{task.id} is already {task.state}")
    if candidate is None or candidate.receipt is None or candidate.after_ship_failure:
        raise Refused(f"{task.id} has no checked candidate yet; a bypass is for a check that has failed")
    superseded = task.candidate != candidate.id
    # A replan that the operator has not answered yet is the only thing that a bypass may undo.
    if superseded and (
        task.state != "plan-review"
        or ws.ledger.plans.count("task = ? AND at >= ?", task.id, candidate.at) > 1
    ):
        raise Refused(
            f"the candidate of {task.id} was built for an earlier revision of its plan; wait for the next one"
        )
    if check not in (possible := assessment.bypassable(candidate)):
        choice = (
            f"you can bypass {', '.join(possible)}"
            if possible
            else "steps and protected files cannot be bypassed"
        )
        raise Refused(
            f"`{one_line(check, 40)}` is no check that fails on the candidate of {task.id}; {choice}"
        )
    if superseded:
        with ws.ledger.plans.edit(candidate.plan) as plan:
            plan.ship = False  # that ended with its revision
    candidate.bypasses.append(Bypass(check, why, ws.clock()))
    ws.ledger.candidates.save(candidate)
    task.plan, task.candidate, task.unchecked = candidate.plan, candidate.id, False
    task.answers.append(f"The check {check} is bypassed for one candidate.")
    if task.state != "review":
        move(ws, task, "review", f"{check} bypassed: {why}")
    return f"{task.id} returns to review without {check}"


def _raise(decision: Decision, task: Task) -> None:
    if decision.target == "task_runs":
        task.tally.extra_runs += int(decision.amount)
    else:
        task.raised |= {name: decision.amount for name in BUDGETS if name == decision.target}


def _tell(task: Task, decision: Decision, text: str) -> None:
    task.answers.append(f"Asked: {trim(one_line(decision.detail or decision.title, 600))} Answered: {text}")
    if decision.effect == "spread":
        task.resume = "ready"


def _resume(ws: Workspace, task: Task, why: str) -> str:
    if task.resume is None:
        raise Refused(f"{task.id} cannot go on; approve to drop it")
    stops.afresh(task.tally)
    task.unchecked |= task.origin == "prepared"
    move(ws, task, task.resume, why)
    return f"{task.id} goes on"


def _amount(decision: Decision, text: str) -> float | None:
    """Only a figure raises a budget. Words resume a task with the budget that it had."""
    try:
        amount = (
            float(Duration.read(text))
            if decision.target == "seconds"
            else float(re.sub(r"^\$|,(?=\d{3}\b)", "", text))
        )
    except ValueError:
        if re.search(r"\d", text) or decision.target not in BUDGETS:
            raise BadInput(
                f"to set the size of the raise, answer with the figure alone, such as {decision.amount:g}"
            ) from None
        return None
    if not 0 < amount < math.inf or (decision.target == "task_runs" and amount < 1):
        raise BadInput("a raise must be above zero; to refuse it, use `cockpit reject`")
    if decision.target in BUDGETS and amount <= decision.amount / 2:
        raise BadInput(
            f"the run already had {decision.amount / 2:g}; give the new budget in all, not the increase"
        )
    return amount


def _table_answer(text: str) -> list[str]:
    rows = questions.excepted_rows(text)
    if rows is None:
        raise BadInput('answer a table with "go" or "go except 2, 5"')
    return rows
