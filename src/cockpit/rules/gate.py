"""The conditions for landing. All of them must hold for the exact commit that is to land."""

from cockpit.model.evidence import Approval
from cockpit.model.records import Candidate, Plan
from cockpit.rules import verdict

SHIPS_UNATTENDED = 2  # from this autonomy level on, a candidate ships without asking the operator


def unmet(candidate: Candidate, plan: Plan, tip: str, approval: Approval | None) -> list[str]:
    """Returns the conditions that do not hold. The gate is open when there are none."""
    judgement = verdict.of_candidate(candidate, plan.contract)
    frozen = plan.id == candidate.plan and plan.approval is not None and plan.approval.hash == plan.hash
    conditions = {
        "its plan is not approved": frozen,
        f"{judgement.verdict}: {judgement.reason}": judgement.may_land,
        "the evaluator has not accepted it": is_accepted(candidate),
        "no standing approval": approval is not None and approval.hash == candidate.hash,
        "the trunk has moved, so it has to be rebased and checked again": candidate.parent == tip,
    }
    return [failure for failure, holds in conditions.items() if not holds]


def standing_approval(candidate: Candidate, plan: Plan, level: int, now: float) -> Approval | None:
    """Returns the approval that lets the candidate land, or None. Nobody approves a candidate that they wrote."""
    if candidate.author == "operator":
        return Approval("reviewer", candidate.hash, now) if is_accepted(candidate) else None
    if candidate.approval and candidate.approval.by == "operator":
        return candidate.approval
    if candidate.receipt is None or candidate.receipt.flags:
        return None
    if plan.ship:
        return Approval("advance", candidate.hash, now, f"given with revision {plan.revision} of the plan")
    return Approval("autonomy", candidate.hash, now, f"L{level}") if level >= SHIPS_UNATTENDED else None


def is_accepted(candidate: Candidate) -> bool:
    return candidate.review.verdict == "ACCEPT" if candidate.review else candidate.needs_no_evaluator
