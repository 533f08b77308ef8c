"""Gathers the evidence about a candidate, in a fresh checkout of that very commit."""

from functools import cache, partial

from msgspec.structs import replace

from cockpit.config.schema import CONFIG_FILE, Config
from cockpit.model.errors import BadInput
from cockpit.model.evidence import Change, Measurement, Movement, Receipt, Result
from cockpit.model.records import Candidate, Plan, Task
from cockpit.rules import metrics, review, suites
from cockpit.rules.paths import DOCTRINE, STEERING, matches
from cockpit.rules.review import links
from cockpit.rules.review.facts import Facts
from cockpit.tasks import baselines, contracts, plans
from cockpit.tasks.moves import editing
from cockpit.workspace import checks, diffs, pristine, steps, worktree
from cockpit.workspace.pristine import Pristine
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace, parse_config
from cockpit.workspace.worktree import SetupFailed


def gather(ws: Workspace, task: Task, plan: Plan, candidate: Candidate, trail: Trail) -> Candidate:
    """Returns the candidate with its new receipt."""
    baseline = baselines.of(ws, candidate.parent, trail)
    start = plans.with_tests(ws, plan, candidate.parent)
    changes, _ = diffs.changes(ws.git, start, candidate.commit)
    receipt = Receipt(candidate.commit, candidate.parent)
    if refusal := _refusal(ws, task, plan, candidate, changes):
        receipt.rules = [refusal]  # nothing of such a commit is run
    else:
        facts = _facts(ws, plan, candidate, changes)
        receipt.rules, receipt.flags = review.results(facts), review.flags(facts)
        for rule in receipt.rules:  # a bypass goes by name, and must not cover a rule and a check at once
            rule.name = (
                f"built-in {rule.name}" if rule.name in {*ws.config.checks, *ws.config.metrics} else rule.name
            )
        try:
            _measure(ws, task, plan, receipt, changes, baseline, trail)
            receipt.flags += _steering(ws, plan, receipt, start, changes, baseline, trail)
        except SetupFailed as error:
            receipt.rules.append(Result("setup", "unknown", str(error)))
    with editing(ws, task.id, task.state) as task, ws.ledger.candidates.edit(candidate.id) as candidate:
        candidate.receipt = receipt
    return candidate


def _refusal(
    ws: Workspace, task: Task, plan: Plan, candidate: Candidate, changes: list[Change]
) -> Result | None:
    if task.origin == "prepared":
        return _bad_config(ws, candidate)
    protection = contracts.for_builder(ws.config, plan)
    faults = [
        fault for change in changes if (fault := protection.refusal(change.path, change.kind != "added"))
    ]
    return Result("protection", "fail", "\n".join(faults[:20])) if faults else None


def _bad_config(ws: Workspace, candidate: Candidate) -> Result | None:
    try:
        _config_of(ws, candidate)
    except BadInput as error:
        return Result("config", "fail", str(error))
    return None


def _config_of(ws: Workspace, candidate: Candidate) -> Config:
    if CONFIG_FILE not in candidate.paths:
        return ws.config
    data = ws.git.read(candidate.commit, CONFIG_FILE)
    if data is None:
        raise BadInput(f"it deletes {CONFIG_FILE}")
    return parse_config(data)


def _facts(ws: Workspace, plan: Plan, candidate: Candidate, changes: list[Change]) -> Facts:
    return Facts(
        changes,
        exists=cache(
            lambda path: ws.git.maybe("rev-parse", "--verify", "-q", f"{candidate.commit}:{path}") is not None
        ),
        read=lambda path: ws.git.text(candidate.commit, path) or "",
        pages_with=lambda words: ws.git.holding(candidate.commit, words, links.PAGES),
        redact=ws.redactor.text,
        artifacts=candidate.artifacts,
        unlocks=plan.contract.unlocks,
        doctrine=DOCTRINE if ws.config.doctrine is None else ws.config.doctrine,
        reviewer_changed=_reviewer(_config_of(ws, candidate)) != _reviewer(ws.config),
        reviewer_command=ws.config.agents[ws.config.loop("reviewer").agent].command,
    )


def _reviewer(config: Config) -> object:
    loop = config.loop("reviewer")
    models = [config.models.get(activity) for activity in ("review", "large-review", "security")]
    return (
        loop,
        config.agents[loop.agent],
        models,
        config.doctrine,
        config.protected,
        config.autonomy,
        config.levels,
    )


def _measure(
    ws: Workspace,
    task: Task,
    plan: Plan,
    receipt: Receipt,
    changes: list[Change],
    baseline: Measurement,
    trail: Trail,
) -> None:
    before = plans.steps_before(ws, plan, receipt.parent, baseline, trail)
    unlocked = changes if task.origin == "prepared" else _unlocked(ws, plan, receipt)
    on_trunk = suite.tests or {} if (suite := baseline.checks.get("tests")) else {}
    with pristine.checkouts(ws, receipt.commit, trail) as checkouts:
        ran = steps.run_steps(checkouts.fresh(), plan.contract.verify, baseline, trail)
        receipt.steps = [
            suites.judge_step(now, earlier, on_trunk) for now, earlier in zip(ran, before, strict=True)
        ]
        after = checks.measure(checkouts, baseline, trail, unlocked)
        receipt.checks = [
            suites.judge(now, baseline.checks.get(name), unlocked) for name, now in after.checks.items()
        ]
        receipt.metrics = _movements(checkouts, receipt.parent, baseline, after, trail)
        # Last, since the operator has not read these and they could leave anything behind.
        if task.ratchet:
            ran = steps.run_steps(checkouts.fresh(), task.ratchet, baseline, trail)
            receipt.steps += [replace(step, tests=None) for step in ran]
    baselines.keep(ws, receipt.commit, after)


def _unlocked(ws: Workspace, plan: Plan, receipt: Receipt) -> list[Change]:
    """The planner's edits are among them."""
    changes = diffs.changes(ws.git, receipt.parent, receipt.commit)[0] if plan.contract.unlocks else []
    return [change for change in changes if matches(plan.contract.unlocks, change.path)]


def _movements(
    new: Pristine, parent: str, baseline: Measurement, after: Measurement, trail: Trail
) -> list[Movement]:
    ws, config = new.ws, new.ws.config.metrics

    def again(name: str) -> Movement:
        trail.note("metric", f"measuring {name} once more on both commits")
        before, now = (checks.read_metrics(commit, [name], baseline, trail)[name] for commit in (old, new))
        return metrics.compare(name, config[name], before, now)

    found = []
    with pristine.checkouts(ws, parent, trail) as old:
        for name in config:
            movement = metrics.compare(name, config[name], baseline.metrics.get(name), after.metrics[name])
            if movement.moved in ("better", "worse"):
                movement = metrics.confirmed(movement, partial(again, name))
                # Both commits' figures are baselines, and a stray reading must not stay one.
                after.metrics[name].value = movement.after
                if baseline.metrics[name].value != movement.before:
                    baseline.metrics[name].value = movement.before
                    baselines.keep(ws, parent, baseline)
            found.append(movement)
    return found


def _steering(
    ws: Workspace,
    plan: Plan,
    receipt: Receipt,
    start: str,
    changes: list[Change],
    baseline: Measurement,
    trail: Trail,
) -> list[str]:
    """Whether the steps would pass through changes to how they are run, with no change to the product."""
    steering = [change.path for change in changes if matches(STEERING, change.path)]
    if not steering or any(step.status != "pass" for step in receipt.steps):
        return []
    names = ", ".join(steering)
    if len(steering) == len(changes):
        return [f"it changes only files that steer the checks: {names}"]
    alone = ws.git.commit(
        ws.git.with_paths(start, receipt.commit, steering), receipt.parent, "Steering files alone"
    )
    trail.note("check", f"running the steps with only {names} changed")
    with worktree.checkout(ws, alone, "checks", trail) as tree:
        try:
            tree.set_up()
        except SetupFailed:
            return []
        results = steps.run_steps(tree, plan.contract.verify, baseline, trail)
    passes = all(result.status == "pass" for result in results)
    return [f"the steps also pass with only files that steer the checks changed: {names}"] * passes
