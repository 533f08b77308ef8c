"""The reviewer has a candidate evaluated, checks one in the train, or lands one. It never plans or builds."""

import dataclasses

from cockpit.config.schema import as_argv
from cockpit.forge.strategies import choosing
from cockpit.loops.stages import evaluating
from cockpit.loops.support.running_fire import RunningFire
from cockpit.model.errors import Unavailable
from cockpit.model.outcome import Outcome
from cockpit.model.records import Task
from cockpit.model.text import fenced, trim
from cockpit.tasks.judging import assessment
from cockpit.tasks.landing import landing
from cockpit.tasks.planning import own_config
from cockpit.tasks.queue import Queue
from cockpit.workspace.measuring.checks import FIRST_TIMEOUT
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import placing


def has_work(ws: Workspace, name: str) -> bool:
    strategy = choosing.strategy(ws)
    return bool(Queue(ws, strategy).to_start(name)) or strategy.has_outbox()


def run(fire: RunningFire) -> Outcome:
    outcome = _take_a_task(fire)
    choosing.strategy(fire.ws).send_outbox(fire)
    return outcome


def _take_a_task(fire: RunningFire) -> Outcome:
    ws = fire.ws
    task, queue = fire.take_a_task(choosing.strategy(ws))
    if task is None:
        return Outcome("explicitly-neutral", queue.why_idle(fire.loop))
    if task.state == "landed":
        return _ship_or_revert(fire, task)
    if task.state == "review":
        refused = assessment.before_review(ws, task, fire)
        return refused or evaluating.evaluate(fire, ws.ledger.tasks.get(task.id))

    place = queue.place_of(task)
    if place.ahead and place.base:
        outcome = assessment.in_the_train(ws, task, place.base, place.ahead, fire)
        place = Queue(ws).place_of(task)
        if place.ahead or place.base is None:
            return outcome
    return _land(fire, ws.ledger.tasks.get(task.id))


def _land(fire: RunningFire, task: Task) -> Outcome:
    ws, strategy = fire.ws, choosing.strategy(fire.ws)
    if outcome := strategy.catch_up(task) or assessment.assess(ws, task.id, fire):
        return outcome
    if ws.ledger.tasks.get(task.id).state == "review":
        return Outcome("explicitly-neutral", "the rebase changed its lines, so it is reviewed again")
    fire.pulse()
    if held := strategy.offer(ws.ledger.tasks.get(task.id)):
        return held
    fire.pulse()
    if obstacle := landing.land(ws, task.id, strategy):
        return Outcome("explicitly-neutral", f"{task.id} waits: {obstacle}")
    return _ship_or_revert(fire, ws.ledger.tasks.get(task.id))


def _ship_or_revert(fire: RunningFire, task: Task) -> Outcome:
    ws = fire.ws
    if task.to_revert:
        obstacle = landing.revert(ws, task.id, choosing.strategy(ws))
        ended = (
            "reverted, as you asked"
            if ws.ledger.tasks.get(task.id).state == "reverted"
            else "it cannot be reverted"
        )
        return Outcome("explicitly-neutral", f"the revert waits: {obstacle}" if obstacle else ended)
    if unconfirmed := choosing.strategy(ws).confirm(task):
        return unconfirmed
    candidate = ws.ledger.candidates.get(task.candidate)
    commit = landing.on_trunk(ws, candidate).commit
    fire.note("land", f"{commit[:10]} is on {ws.trunk}")
    failure = candidate.after_ship_failure or _after_ship(fire, commit)
    if not failure:
        return Outcome(*landing.finish(ws, task.id))
    with ws.ledger.candidates.edit(candidate.id) as candidate:
        candidate.after_ship_failure = failure
    obstacle = landing.revert(ws, task.id, choosing.strategy(ws))
    revert = f"the revert waits: {obstacle}" if obstacle else "reverted"
    return Outcome("regressive", f"{failure}; {revert}", "check-failed")


def _after_ship(fire: RunningFire, commit: str) -> str:
    commands = fire.ws.config.after_ship
    if not commands:
        return ""
    own = fire.ws.under(fire.ws.config.set_up_as(own_config.at(fire.ws, commit)))
    try:
        with placing.ready(own, commit, "checks", fire, at_home=True) as tree:
            policy = dataclasses.replace(tree.policy, keeps_network=True)
            for number, command in enumerate(commands, 1):
                fire.doing(f"after_ship {number} of {len(commands)}")
                ran = tree.run(as_argv(command), FIRST_TIMEOUT, {"COCKPIT_COMMIT": commit}, policy)
                fire.note("after_ship", f"step {number}: {ran.ending}")
                if ran.status != 0:
                    return f"after_ship step {number} failed ({ran.ending})\n{fenced(trim(ran.output))}"
    except Unavailable as error:  # A command that could not run has not passed.
        return f"after_ship could not run: {error}"
    return ""
