"""Gathers the evidence about a candidate, in a fresh checkout of that very commit."""

from functools import cache, partial

from cockpit.config.schema import CONFIG_FILE, Config
from cockpit.git import diffs
from cockpit.model.errors import BadInput
from cockpit.model.evidence import Change, Measurement, Movement, Receipt, Result
from cockpit.model.records import Candidate, Plan, Task
from cockpit.rules import metrics, review, runners, suites
from cockpit.rules.paths import DOCTRINE, is_source, matches
from cockpit.rules.review import links
from cockpit.rules.review.facts import Facts
from cockpit.tasks import baselines, harnesses
from cockpit.tasks.judging import excuses, going_red, left_out, old_cases, second_opinion
from cockpit.tasks.moves import editing
from cockpit.tasks.planning import collection, contracts, own_config, plans
from cockpit.workspace.measuring import checks, steps
from cockpit.workspace.trail import Trail
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import clean_checkouts
from cockpit.workspace.worktrees.clean_checkouts import CleanCheckouts
from cockpit.workspace.worktrees.worktree import SetupFailed


def gather(ws: Workspace, task: Task, plan: Plan, candidate: Candidate, trail: Trail) -> Candidate:
    """Returns the candidate with its new receipt."""
    baseline = baselines.of(ws, candidate.parent, trail)
    start = plans.with_tests(ws, plan, candidate.parent)
    changes, _ = diffs.changes(ws.git, start, candidate.commit)
    receipt = Receipt(candidate.commit, candidate.parent)
    receipt.shown = [path for path in plan.contract.held_out if path in task.shown]
    if refusal := _refusal(ws, task, plan, candidate, changes):
        receipt.rules = [refusal]  # nothing of such a commit is run
    else:
        facts = _facts(ws, plan, candidate, start, changes, baseline, receipt.shown)
        receipt.rules, receipt.flags = review.results(facts), review.flags(facts)
        receipt.absent = [
            one.path for one in candidate.artifacts if not facts.exists(one.path.removeprefix("./"))
        ]
        own = own_config.of_candidate(ws, plan, candidate)
        with (
            clean_checkouts.of(own, candidate.commit, trail) as checkouts,
            clean_checkouts.of(ws, candidate.parent, trail) as trunk,
        ):
            try:
                _measure(task, plan, candidate, receipt, start, changes, checkouts, trunk, baseline, trail)
            except SetupFailed as error:
                receipt.rules.append(Result("setup", "unknown", str(error)))
        for rule in receipt.rules:  # a bypass goes by name, and must not cover a rule and a check at once
            if rule.name in {*own.config.checks, *own.config.metrics}:
                rule.name = f"built-in {rule.name}"
    with editing(ws, task.id, task.state) as task, ws.ledger.candidates.edit(candidate.id) as candidate:
        candidate.receipt = receipt
    return candidate


def _refusal(
    ws: Workspace, task: Task, plan: Plan, candidate: Candidate, changes: list[Change]
) -> Result | None:
    if task.origin == "prepared":
        try:
            _config_of(ws, candidate)
        except BadInput as error:
            return Result("config", "fail", str(error))
        return None
    faults = contracts.for_builder(ws, candidate.parent, plan).refusals(changes)
    return Result("protection", "fail", "\n".join(faults[:20])) if faults else None


def _config_of(ws: Workspace, candidate: Candidate) -> Config:
    return own_config.at(ws, candidate.commit) if CONFIG_FILE in candidate.paths else ws.config


def _facts(
    ws: Workspace,
    plan: Plan,
    candidate: Candidate,
    start: str,
    changes: list[Change],
    baseline: Measurement,
    shown: list[str],
) -> Facts:
    reported = [test for check in baseline.checks.values() for test in check.tests or ()]
    return Facts(
        changes,
        exists=cache(
            lambda path: ws.git.maybe("rev-parse", "--verify", "-q", f"{candidate.commit}:{path}") is not None
        ),
        read=lambda path: ws.git.text(candidate.commit, path) or "",
        read_old=cache(lambda path: ws.git.text(start, path) or ""),
        pages_with=lambda words: ws.git.holding(candidate.commit, words, links.PAGES),
        redact=ws.redactor.text,
        artifacts=candidate.artifacts,
        unlocks=plan.contract.unlocks,
        scope=plan.contract.scope,
        reports=[check.junit for check in ws.config.checks.values() if check.junit],
        acceptance_tests=plan.test_paths,
        has_doctests=lambda path: any(runners.names_file(test, path) for test in reported),
        shown_tests=[ws.git.text(start, path) or "" for path in shown],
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
    task: Task,
    plan: Plan,
    candidate: Candidate,
    receipt: Receipt,
    start: str,
    changes: list[Change],
    checkouts: CleanCheckouts,
    trunk: CleanCheckouts,
    baseline: Measurement,
    trail: Trail,
) -> None:
    """`checkouts` are the candidate's, and `start` is the trunk plus the acceptance tests."""
    ws, own, tip = trunk.ws, checkouts.ws, trunk.commit
    before = plans.steps_before(ws, plan, tip, baseline, trail)
    unlocked = changes if task.origin == "prepared" else _unlocked(ws, plan, receipt)
    receipt.steps = steps.run_twice_if_red(checkouts, plan.contract.verify, before, baseline, trail)
    meets_the_contract = all(step.status == "pass" for step in receipt.steps)

    confirm = partial(excuses.confirm, trunk, baseline, unlocked, trail)
    after = Measurement(checks.run_checks(checkouts, baseline, trail, unlocked, confirm), at=ws.clock())
    receipt.checks = [
        suites.judge(now, baseline.checks.get(name), unlocked) for name, now in after.checks.items()
    ]
    left_out.add_to(receipt, ws, candidate, checkouts)
    after.metrics = checks.read_metrics(checkouts, ws.config.metrics, baseline, trail)
    receipt.metrics = _movements(checkouts, trunk, baseline, after, trail)
    baselines.keep(own, receipt.commit, after)

    if meets_the_contract:  # else no bypass could let it land, and the rest would only cost time
        receipt.steps += old_cases.of_extended_files(checkouts, tip, plan, baseline, unlocked, trail)
        receipt.steps += old_cases.of_shipped_contracts(checkouts, trunk, baseline, trail)
    if meets_the_contract and task.origin != "prepared":
        changed = harnesses.Changed(ws, plan.contract, tip, start, receipt.commit, changes)
        receipt.flags[:0] = changed.undeclared()
        receipt.flags += collection.missing_from_the_count(receipt, plan, baseline) if not unlocked else []
        is_runnable = any(is_source(change.path) for change in changes)
        if is_runnable and (blind := going_red.blind_step(checkouts, plan, baseline, trail)):
            receipt.flags.insert(0, blind)
        if changed.judging:
            second_opinion.add_to(receipt, changed, checkouts, plan, before, baseline, unlocked, trail)
            checkouts.discard()  # it may hold what was built from broken code
    # Last, since the operator has not read these and they could leave anything behind.
    unknown_before = [Result(step.label, "unknown") for step in task.ratchet]
    for result in steps.run_twice_if_red(checkouts, task.ratchet, unknown_before, baseline, trail):
        result.was = None
        receipt.steps.append(result)


def _unlocked(ws: Workspace, plan: Plan, receipt: Receipt) -> list[Change]:
    """The planner's edits are among them."""
    changes = diffs.changes(ws.git, receipt.parent, receipt.commit)[0] if plan.contract.unlocks else []
    return [change for change in changes if matches(plan.contract.unlocks, change.path)]


def _movements(
    new: CleanCheckouts, old: CleanCheckouts, baseline: Measurement, after: Measurement, trail: Trail
) -> list[Movement]:
    ws, config = old.ws, old.ws.config.metrics

    def again(name: str) -> Movement:
        trail.note("metric", f"measuring {name} once more on both commits")
        before, now = (checks.read_metrics(commit, [name], baseline, trail)[name] for commit in (old, new))
        return metrics.compare(name, config[name], before, now)

    found = []
    for name in config:
        movement = metrics.compare(name, config[name], baseline.metrics.get(name), after.metrics[name])
        if movement.moved in ("better", "worse"):
            movement = metrics.confirmed(movement, partial(again, name))
            # Both commits' figures are baselines, and a stray reading must not stay one.
            after.metrics[name].value = movement.after
            if baseline.metrics[name].value != movement.before:
                baseline.metrics[name].value = movement.before
                baselines.keep(ws, old.commit, baseline)
        found.append(movement)
    return found
