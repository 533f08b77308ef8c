"""What cockpit does after each kind of stop, and how often it tries again."""

import re
from typing import Literal, NamedTuple

from cockpit.model.hashes import sha256
from cockpit.model.records import Tally
from cockpit.model.spend import Shape, Stop

Action = Literal["retry", "wait", "resume", "remeasure", "rebuild", "replan", "escalate"]


class Response(NamedTuple):
    action: Action
    retries: int | None = None  # the most retries; None leaves the limit to `attempts` or `task_runs`


BACKOFF = (2.0, 10.0, 45.0)  # seconds before each retry of a transient stop
STOPS: dict[Shape, Response] = {
    "transient": Response("retry", len(BACKOFF)),
    "rate-limit": Response("wait"),
    "context": Response("resume", 2),
    "crash": Response("resume", 2),
    "interrupted": Response("resume", 2),
    "check-failed": Response("rebuild"),
    "rejected": Response("rebuild"),
    "thrash": Response("replan"),
    "wrong-contract": Response("replan"),
    "budget": Response("escalate"),
    "auth": Response("escalate"),
    "setup": Response("escalate"),
    "question": Response("escalate"),
    "unknown": Response("remeasure", 2),
}
REPLANS = 1
RATE_LIMIT_WAIT = 15 * 60.0  # seconds to wait when the agent does not say when its limit ends


def respond(stop: Stop, tally: Tally, attempts: int, *, can_replan: bool, can_remeasure: bool) -> Action:
    """Returns the action to take after `stop`, and counts it in `tally`."""
    action, retries = STOPS[stop.shape]
    if action == "remeasure" and not can_remeasure:
        return "escalate"
    if retries is not None:
        tally.retries[stop.shape] = tally.retries.get(stop.shape, 0) + 1
        return action if tally.retries[stop.shape] <= retries else "escalate"
    if action == "rebuild":
        failure, previous = fingerprint(stop.detail), tally.last_failure
        tally.attempts += 1
        tally.last_failure = failure
        if failure != previous and tally.attempts < attempts:
            return "rebuild"
        action = "replan"
    if action == "replan":
        if not can_replan or tally.replans >= REPLANS:
            return "escalate"
        tally.replans += 1
    return action


def afresh(tally: Tally) -> None:
    """Resets attempts and retries after a new plan or the operator's answer. The count of runs is kept."""
    tally.attempts, tally.retries, tally.last_failure = 0, {}, ""


def fingerprint(evidence: str) -> str:
    """Returns a hash that is equal for failures that differ only in timings, addresses and scratch folders."""
    noise = r"cockpit-[0-9a-f]{8}|0x[0-9a-f]+|[\d.]+ ?(m?s|seconds)\b|duration_ms:? [\d.]+|/tmp/\S+|:\d{5}\b"
    return sha256(re.sub(noise, "", evidence))[:16]
