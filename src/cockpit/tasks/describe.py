"""Contracts and receipts as text, for people, prompts, commit messages and git notes."""

import re
import textwrap
from collections.abc import Mapping, Sequence

import msgspec

from cockpit.model.contract import Contract, Step
from cockpit.model.evidence import SYMBOLS, Approval, Receipt, Result
from cockpit.model.inert import CLOSING, closing_nothing
from cockpit.model.records import Candidate, Plan, Task
from cockpit.model.redaction import map_strings
from cockpit.model.results import Artifact
from cockpit.model.text import count, fenced, one_line, safe, trim
from cockpit.rules import leftovers, verdict
from cockpit.rules.metrics import shown
from cockpit.rules.review.secrets import masked
from cockpit.workspace.workspace import Workspace

# git gives a meaning to a line that begins like these: a comment, a trailer, a patch or a revert.
_LIKE_A_COMMAND = re.compile(r"(?m)^(?=#|---|[\w-]+:|This reverts)")
LEFT_OUT = 10  # the most files that a receipt lists as written by the builder but left out of the commit


def contract_toml(contract: Contract, files: Mapping[str, str] | None = None) -> str:
    import tomli_w

    table = msgspec.to_builtins(msgspec.structs.replace(contract, verify=[], files=dict(files or {})))
    del table["verify"]
    return tomli_w.dumps(table, multiline_strings=bool(files)) + steps_toml(contract.verify)


def steps_toml(steps: Sequence[Step]) -> str:
    import tomli_w

    return "".join(f"\n[[verify]]\n{tomli_w.dumps(msgspec.to_builtins(step))}" for step in steps)


def commit_message(task: Task, plan: Plan, summary: str = "") -> str:
    """Returns a candidate's commit message. The contract is indented, so git reads no line as a trailer or comment."""
    # On GitHub, "Fixes #1" would close that issue. Escaping one letter prevents that, and the TOML means the same.
    contract = safe(masked(contract_toml(plan.contract)))
    contract = CLOSING.sub(lambda word: f"{word[1][:-1]}\\u{ord(word[1][-1]):04x}", contract)
    body = "\n".join(f"    {line}".rstrip() for line in contract.splitlines())
    trailers = f"Cockpit-Task: {task.id}\nCockpit-Plan: {plan.hash}"
    subject = closing_nothing(one_line(masked(plan.contract.objective), 72))
    prose = textwrap.fill(closing_nothing(summary), 72, break_long_words=False, break_on_hyphens=False)
    return (
        "\n\n".join(filter(None, [subject, _LIKE_A_COMMAND.sub(" ", prose), "Contract:", body, trailers]))
        + "\n"
    )


def publishable(ws: Workspace, text: str) -> str:
    """Cleans text that others may read. Call this before shortening text: half a secret is not recognised."""
    return masked(safe(ws.redactor.text(text)))


def revert_subject(plan: Plan) -> str:
    return f"Revert “{closing_nothing(one_line(masked(plan.contract.objective), 60))}”"


def revert_message(task: Task, plan: Plan, commit: str) -> str:
    why = "the operator asked for it" if task.to_revert else "after_ship failed"
    return f"{revert_subject(plan)}\n\nThis reverts commit {commit}: {why}.\n\nCockpit-Reverts: {task.id}\n"


def receipt_text(candidate: Candidate, plan: Plan, approval: Approval | None = None) -> str:
    # Secrets are masked before anything is shortened, since half a token is no longer recognised.
    candidate = msgspec.convert(map_strings(masked, msgspec.to_builtins(candidate)), Candidate)
    judgement, receipt = verdict.of_candidate(candidate, plan.contract), candidate.receipt
    lines = [f"commit {candidate.commit[:12]} on {candidate.parent[:12]}"]
    lines.append(f"{judgement.verdict}: {' '.join(judgement.reason.split())}")
    if receipt:
        lines += [f"! {one_line(flag, 600)}" for flag in receipt.flags]
        for kind, results in (("step", receipt.steps), ("check", receipt.checks), ("rule", receipt.rules)):
            lines += [result_line(kind, result) for result in results]
        for m in receipt.metrics:
            detail = f": {m.detail}" if m.detail else ""
            lines.append(f"  metric {m.name}: {shown(m.before)} → {shown(m.after)} ({m.moved}{detail})")
        lines += _held_out_lines(plan, receipt)
        unsaid = [line for line in map(leftovers.described, receipt.left_out) if line not in receipt.flags]
        lines += [f"? {one_line(line, 300)}" for line in unsaid[:LEFT_OUT]]
        if len(unsaid) > LEFT_OUT:
            lines.append(f"? and {count(len(unsaid) - LEFT_OUT, 'more file')} left out")
    lines += [_artifact_line(artifact, receipt) for artifact in candidate.artifacts]
    lines += [f"! bypassed {bypass.check}: {bypass.why}" for bypass in candidate.bypasses]
    if review := candidate.rejection or candidate.review:
        evidence = one_line(" ".join(review.reproduction) or review.tried, 600)
        lines.append(f"evaluator: {review.verdict} {evidence}")
        lines += [f"! the evaluator's concern: {concern}" for concern in review.concerns]
    elif candidate.needs_no_evaluator:
        lines.append("evaluator: none, as this quick task changes only docs")
    if approval:
        lines.append(f"approved by: {approval.by} {approval.note}")
    return safe(masked("\n".join(line.rstrip() for line in lines)))


def _held_out_lines(plan: Plan, receipt: Receipt) -> list[str]:
    if not plan.contract.held_out:
        return []
    held = count(len(plan.contract.held_out), "held-out test file")
    if receipt.shown:
        return [f"! {held}; the builder saw {one_line(', '.join(receipt.shown), 400)}"]
    return [f"  {held}; the builder never saw {'it' if len(plan.contract.held_out) == 1 else 'them'}"]


def _artifact_line(artifact: Artifact, receipt: Receipt | None) -> str:
    results = [*receipt.steps, *receipt.checks] if receipt else []
    passed = [result.name for result in results if result.status == "pass"]
    if receipt and artifact.path in receipt.absent:
        return f"? {one_line(artifact.path, 200)} is listed by the builder, but is not in the commit"
    if artifact.state == "working" and artifact.step not in passed:
        return f"? {one_line(artifact.path, 200)} is said to work, but no step or check that passed shows it"
    return "  " + one_line(f"{artifact.state} {artifact.path}: {artifact.follow_up or artifact.step}", 400)


def result_line(kind: str, result: Result) -> str:
    was = f" (was {result.was})" if result.was and result.was != result.status else ""
    detail = one_line(result.detail.strip().partition("\n")[0], 200)
    flaky = ", flaky: red at first, green when rerun" if result.flaky else ""
    line = f"{SYMBOLS[result.status]} {kind} {one_line(result.name)}: {result.status}{was}{flaky}"
    return f"{line} – {detail}" if detail else line


def failures(candidate: Candidate, plan: Plan) -> str:
    """Returns why a candidate cannot go on, with the output that shows it."""
    parts, receipt = [verdict.of_candidate(candidate, plan.contract).reason], candidate.receipt
    results = [*receipt.rules, *receipt.steps, *receipt.checks] if receipt else []
    bypassed = verdict.bypassed(candidate)
    failed = [result for result in results if result.status != "pass" and result.name not in bypassed]
    for result in failed:
        parts.append(f"{result.name}:\n{fenced(trim(result.detail, max(600, 9000 // len(failed))))}")
    return "\n\n".join(parts)
