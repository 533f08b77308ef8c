"""What agents hand back. All of it is a proposal; none of it is a verdict."""

from typing import Literal

from msgspec import Struct

from cockpit.model.contract import Words


class Split(Struct):
    """A planner's answer to a task that holds several behaviours: smaller tasks, in order."""

    split: list[Words]


class Artifact(Struct, omit_defaults=True):
    path: str
    state: Literal["working", "ready-to-work", "stub"]
    step: str = ""  # the step that shows it working
    follow_up: str = ""  # the task that finishes it


class BypassRequest(Struct):
    check: str
    why: str


class Build(Struct):
    """A builder's result. A planner may answer with `escalate` in the same shape."""

    status: Literal["candidate", "neutral", "replan", "escalate"] = "candidate"
    reason: str = ""
    about: str = ""  # what a question is about
    proposal: str = ""
    artifacts: list[Artifact] = []
    bypass: BypassRequest | None = None
    contest: str = ""  # a ratchet step that the builder holds to be wrong


class Proposal(Struct):
    """One row of a table. A `note` or `leave` is a verdict of the sweep, and a `part` is one of a milestone."""

    title: Words
    evidence: str = ""
    kind: Literal["task", "check", "prompt", "drop", "note", "leave", "part"] = "task"
    target: str = ""  # the check's name, the prompt's role, the task to drop, or a note's project
    text: str = ""  # the check's command, or the words of the prompt's addition, the note or the part


class Report(Struct):
    summary: str = ""
    proposals: list[Proposal] = []
    findings: list[Proposal] = []
    grades: dict[str, str] = {}
    directives: dict[str, str] = {}  # notes to other loops, by name
    share: list[str] = []  # findings for the hub


class Ruling(Struct):
    """The sweep's proposed verdict on one finding or follow-up."""

    about: str
    verdict: str
    evidence: str = ""
    text: str = ""
    project: str = ""


class Rulings(Struct):
    verdicts: list[Ruling]
