"""A task's frozen definition of done."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

Words = Annotated[str, Meta(pattern=r"\S", description="some text")]


class Step(Struct, omit_defaults=True, frozen=True):
    """A verify step: a command, test or request that cockpit runs to see whether a behaviour works."""

    command: Words
    name: str = ""
    type: Literal["command", "test", "http"] = "command"
    expect: str = ""
    services: list[str] = []

    def __post_init__(self) -> None:
        form, _, value = self.expect.partition(":")
        if self.expect and (form not in ("contains", "regex", "exit", "status_code") or not value):
            raise ValueError("`expect` must be contains:TEXT, regex:PATTERN, exit:N or status_code:N")
        if form in ("exit", "status_code") and not value.strip().isdecimal():
            raise ValueError(f"`expect` needs a whole number after `{form}:`")
        if form == ("exit" if self.type == "http" else "status_code"):
            problem = f"`expect` cannot be `{form}:` in a step of type {self.type}"
            raise ValueError(f"{problem}; change one of them")
        if form == "regex":
            try:
                re.compile(value)
            except re.error as error:
                raise ValueError(f"`expect` needs a valid pattern ({error})") from None
        if self.type == "http" and not self.command.startswith(("http://", "https://")):
            raise ValueError("`command` of an http step must start with http:// or https://")
        if self.type == "test" and self.command.startswith("-"):
            raise ValueError("`command` of a test step must be a test file or id, not an option")
        if "\0" in self.command:
            raise ValueError("`command` holds a NUL character; remove it")

    @property
    def label(self) -> str:
        return self.name or self.command


class Contract(Struct, omit_defaults=True, frozen=True):
    objective: Words
    verify: list[Step]
    done: str = ""
    architecture: str = ""  # the planner's description of the code before the change
    non_goals: list[str] = []
    constraints: list[str] = []
    assumptions: list[str] = []
    scope: list[str] = []
    unlocks: list[str] = []
    dependencies: list[str] = []  # the packages that the change may add
    files: dict[str, str] = {}  # a ready contract's acceptance tests
    held_out: list[str] = []  # the acceptance tests that the builder does not get
    moves: str = ""
    neutral: str = ""
    side_effects: Annotated[int, Meta(ge=0)] | None = None

    def __post_init__(self) -> None:
        labels = [step.label for step in self.verify]
        if twice := next((label for label in labels if labels.count(label) > 1), None):
            raise ValueError(f"two `verify` steps are called `{twice}`; give each its own `name`")
        for path in self.files:
            if {"", ".", "..", ".git"} & set(path.lower().split("/")) or "\0" in path:
                raise ValueError(f"`files` names `{path}`; use a plain path from the repository's root")
