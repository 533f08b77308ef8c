"""Turns a receipt into a verdict, using only what cockpit itself measured."""

from collections.abc import Collection
from typing import NamedTuple

from cockpit.model.contract import Contract
from cockpit.model.evidence import Movement, Receipt, Result, Verdict
from cockpit.model.records import Candidate
from cockpit.model.text import one_line
from cockpit.rules.metrics import shown

NO_CHECKS = "cockpit.toml has no checks (add one under [checks])"


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str

    @property
    def may_land(self) -> bool:
        return self.verdict in ("convergent", "explicitly-neutral")


def of_candidate(candidate: Candidate, contract: Contract) -> Judgement:
    if candidate.receipt is None or candidate.receipt.commit != candidate.commit:
        return Judgement("unknown", "this commit has not been checked")
    return judge(candidate.receipt, contract, bypassed(candidate))


def bypassed(candidate: Candidate) -> list[str]:
    return [bypass.check for bypass in candidate.bypasses]


def judge(receipt: Receipt, contract: Contract, ignored: Collection[str] = ()) -> Judgement:
    checks = [result for result in receipt.checks if result.name not in ignored]
    rules = [result for result in receipt.rules if result.name not in ignored]
    metrics = [movement for movement in receipt.metrics if movement.name not in ignored]
    results = [*rules, *receipt.steps, *checks]

    broken = [check for check in checks if (check.was, check.status) == ("pass", "fail")]
    worsened = [f"{check.name} went from green to red" for check in broken]
    if worsened := worsened + [_moved(movement) for movement in metrics if movement.moved == "worse"]:
        return Judgement("regressive", "; ".join(worsened))
    if red := [_said(result, "is red") for result in results if result.status == "fail"]:
        return Judgement("drifting-neutral", "; ".join(red))
    unknown = [_said(result, "is unknown") for result in results if result.status == "unknown"]
    if unknown := unknown + [f"{m.name} is unknown: {m.detail}" for m in metrics if m.moved == "unknown"]:
        return Judgement("unknown", "; ".join(unknown))
    if not receipt.checks:
        return Judgement("unknown", NO_CHECKS)
    if not checks and not receipt.steps:
        return Judgement("unknown", "every check is bypassed and there is no step, so nothing was shown")
    gains = [f"{step.name} went from red to green" for step in receipt.steps if step.was == "fail"]
    if gains := gains + [_moved(movement) for movement in metrics if movement.moved == "better"]:
        return Judgement("convergent", "; ".join(gains))
    if contract.neutral:
        return Judgement("explicitly-neutral", contract.neutral)
    return Judgement("drifting-neutral", "no step went from red to green and no metric improved")


def _moved(movement: Movement) -> str:
    verb = "improved" if movement.moved == "better" else "worsened"
    return f"{movement.name} {verb} from {shown(movement.before)} to {shown(movement.after)}"


def _said(result: Result, state: str) -> str:
    first_line = result.detail.strip().partition("\n")[0].removesuffix(":")
    return f"{one_line(result.name, 60)} {state}" + (f" ({one_line(first_line, 160)})" if first_line else "")
