"""A decision as `--json` prints it, with its effect flattened into `effect`, `subject`, `target` and `amount`."""

from typing import Any

import msgspec

from cockpit.model import effects
from cockpit.model.records import Decision


def of(decision: Decision) -> dict[str, Any]:
    plain = {"effect": "resume", "subject": None, "target": "", "amount": 0.0}
    return dict(msgspec.to_builtins(decision)) | plain | _fields(decision.effect)


def _fields(effect: effects.Effect) -> dict[str, object]:
    match effect:
        case effects.BuildPlan(subject) | effects.Ship(subject) | effects.TryAgain(subject):
            return {"subject": subject}
        case effects.GrantBypass(candidate, check):
            return {"subject": candidate, "target": check}
        case effects.ApplyRows(sender):
            return {"target": sender}
        case effects.DropTask():
            return {"effect": "drop"}
        case effects.AllowSpread(candidate):
            return {"effect": "spread", "subject": candidate}
        case effects.StrikeStep(step):
            return {"effect": "strike", "target": step}
        case effects.RaiseBudget(budget, amount):
            return {"effect": "raise", "target": budget, "amount": amount}
        case effects.AllowRuns(amount):
            return {"effect": "raise", "target": "task_runs", "amount": amount}
        case effects.RaiseCeiling(ceiling, amount):
            return {"effect": "raise", "target": f"daily_{ceiling}", "amount": amount}
    return {}
