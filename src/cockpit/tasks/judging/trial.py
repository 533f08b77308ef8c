"""What every stage of measuring one candidate needs."""

from typing import NamedTuple

from cockpit.model.contract import Step
from cockpit.model.evidence import Change, Measurement, Result
from cockpit.model.records import Plan
from cockpit.rules import suites
from cockpit.workspace.measuring import steps
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts
from cockpit.workspace.worktrees.worktree import Worktree


class Trial(NamedTuple):
    plan: Plan
    candidate: CleanCheckouts  # checkouts that use the plan's cockpit.toml, if the plan changes that file
    trunk: CleanCheckouts
    start: str  # the commit from which the builder began: the trunk plus the acceptance tests
    changes: list[Change]  # what the candidate changes, relative to `start`
    baseline: Measurement  # the trunk's checks and metrics
    steps_before: list[Result]  # the verify steps' results on `start`
    unlocked: list[Change]  # the changes to files from which the candidate may remove tests
    trail: Trail

    def run_steps(self, tree: Worktree, verify: list[Step]) -> list[Result]:
        return steps.run_steps(tree, verify, self.baseline, self.trail)

    def run_twice_if_red(self, where: CleanCheckouts, verify: list[Step], was: list[Result]) -> list[Result]:
        return steps.run_twice_if_red(where, verify, was, self.baseline, self.trail)

    def judge(self, check: str, result: Result) -> Result:
        return suites.judge(result, self.baseline.checks.get(check), self.unlocked)
