"""The trunk judges a candidate that has changed the harness.

Its product must pass under the trunk's harness too, and its own harness must still go red on a broken product.
"""

from collections.abc import Sequence

from cockpit.model.errors import Unavailable
from cockpit.model.evidence import Change, Measurement, Receipt, Result
from cockpit.model.records import Plan
from cockpit.model.text import one_line, some
from cockpit.rules import suites
from cockpit.tasks import going_red
from cockpit.tasks.harnesses import Changed
from cockpit.workspace import checks, pristine, steps
from cockpit.workspace.pristine import Pristine
from cockpit.workspace.trail import Trail
from cockpit.workspace.worktree import SetupFailed


def add_to(
    receipt: Receipt,
    changed: Changed,
    own: Pristine,
    plan: Plan,
    before: Sequence[Result],
    baseline: Measurement,
    unlocked: Sequence[Change],
    trail: Trail,
) -> None:
    """`own` are the checkouts of the candidate as it is, and `before` are the steps' results without it."""
    git, undone = own.ws.git, [path for path in changed.judging if path not in changed.asked_for]
    judged = git.commit(
        changed.as_on_trunk(receipt.commit, undone), receipt.parent, "With the trunk's harness"
    )
    with pristine.checkouts(own.ws, judged, trail) as trunks:
        try:
            if undone:
                trail.note("check", f"once more, with the trunk's {some(undone)}")
                red = _newly_red(trunks, receipt, plan, before, baseline, unlocked, trail)
                _record(receipt, changed, undone, red)
            blind = going_red.blind_checks(changed, own, trunks, before, baseline, trail)
        except SetupFailed:
            receipt.flags.append(f"`setup` works only with its own changes to {some(undone)}")
            return
        except Unavailable as error:
            receipt.flags.append(
                f"its changes to {some(changed.judging)} could not be tried: {one_line(str(error))}"
            )
            return
    if blind:
        receipt.flags.append(
            f"with its changes to {some(changed.judging)}, {some(blind)} no longer goes red on broken code"
        )


def _newly_red(
    trunks: Pristine,
    receipt: Receipt,
    plan: Plan,
    before: Sequence[Result],
    baseline: Measurement,
    unlocked: Sequence[Change],
    trail: Trail,
) -> list[Result]:
    """The steps and checks that pass on the candidate as it is, and not with the trunk's harness."""
    ran = steps.run_twice_if_red(trunks, plan.contract.verify, before, baseline, trail)
    results = checks.run_checks(trunks, baseline, trail, unlocked)
    passing = [check.name for check in receipt.checks if check.status == "pass"]
    ran += [suites.judge(results[name], baseline.checks.get(name), unlocked) for name in passing]
    return [result for result in ran if result.status != "pass"]


def _record(receipt: Receipt, changed: Changed, undone: list[str], red: list[Result]) -> None:
    """A change to a Makefile may be needed, and is the operator's to judge. A test never has to prop up another."""
    only_tests = all(changed.kinds[path] == "test" or path.endswith("conftest.py") for path in undone)
    if red and only_tests and not any(map(changed.is_declared, undone)):
        for result in red:
            result.detail = (
                f"it passes only with the changes to {some(undone)}; without them:\n{result.detail}"
            )
        by_name = {result.name: result for result in red}
        receipt.steps = [by_name.get(step.name, step) for step in receipt.steps]
        receipt.checks = [by_name.get(check.name, check) for check in receipt.checks]
    elif red:
        names = some([result.name for result in red])
        receipt.flags.append(
            f"with the trunk's {some(undone)}, it fails {names}; it passes only with its own"
        )
