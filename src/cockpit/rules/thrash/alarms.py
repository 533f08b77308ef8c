"""An alarm, and what the agent is told about it."""

from msgspec import Struct


class Alarm(Struct, frozen=True):
    step: int  # the number of the tool call that raised the alarm, counted from 1
    signal: str
    evidence: str


_ADVICE = {
    "recurring-error": "Your attempts do not reach the cause. Find it before you try another.",
    "refused-edits": "Read the file as it is now, and the refusal, before you edit again.",
    "replanning": "Take the plan's first open step instead of rewriting it.",
    "no-call": "Nothing happens until you make a valid tool call.",
}


def nudge(alarm: Alarm) -> str:
    """Returns the message for the agent. It is one line, since an agent of kind `command` reads line by line."""
    advice = _ADVICE.get(alarm.signal, "Doing it again will tell you nothing new.")
    return (
        f"You seem to be stuck: {alarm.evidence}. {advice} "
        "Change course, or escalate: stop and say what blocks you. If this goes on, the run will be stopped."
    )
