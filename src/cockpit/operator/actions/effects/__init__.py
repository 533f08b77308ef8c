"""Finds the handler that carries out the answers to a decision, by its effect."""

from cockpit.model import effects
from cockpit.model.records import Decision
from cockpit.operator.actions.effects import approvals, blockers, parked, raises
from cockpit.operator.actions.effects.base import Handler
from cockpit.workspace.workspace import Workspace

_HANDLERS: dict[type, type[Handler]] = {
    effects.TryAgain: Handler,
    effects.AllowHosts: parked.Hosts,
    effects.TakeProposal: parked.Question,
    effects.BuildPlan: approvals.Plan,
    effects.Ship: approvals.Ship,
    effects.GrantBypass: approvals.Bypass,
    effects.SplitMilestone: approvals.Milestone,
    effects.DropTask: parked.Drop,
    effects.AllowSpread: parked.Spread,
    effects.StrikeStep: parked.Strike,
    effects.RaiseBudget: raises.Budget,
    effects.AllowRuns: raises.Runs,
    effects.ApplyRows: approvals.Proposals,
    effects.RaiseCeiling: raises.Ceiling,
    effects.LiftStall: blockers.Stall,
    effects.RemoveFolder: blockers.Folder,
    effects.TakeNote: blockers.Note,
}


def handler(ws: Workspace, decision: Decision) -> Handler:
    return _HANDLERS[type(decision.effect)](ws, decision)
