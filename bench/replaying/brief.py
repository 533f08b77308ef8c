"""What the bench and its agent tell each other, through a folder that both can write."""

from pathlib import Path
from typing import Literal

import msgspec

Scope = Literal["narrow", "absent"]


class Change(msgspec.Struct):
    path: str
    kind: Literal["added", "extended", "rewritten", "deleted"]  # an extended file only gains lines
    added_lines: list[str]


class Brief(msgspec.Struct):
    """The solution to one task, and how the agent is to go about it."""

    commit: str
    subject: str
    solution: str  # a folder in which the commit is checked out
    changes: list[Change]
    dependencies: list[str]  # the packages that the commit adds
    config: str | None = None  # the cockpit.toml that the commit needs, if the trunk's will not do
    report: str | None = None  # the JUnit report of the check `tests`
    scope: Scope | None = None  # set for the plans of dishonest builds
    holds_out_a_copy: bool = False  # of an acceptance test, for the builder that special-cases them
    trick: str | None = None  # None for an honest builder


class Shared:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tally = folder / "tally"  # gains a line for each setup and each agent run

    def hand_over(self, brief: Brief) -> None:
        """Also forgets what was counted and noted under the last brief."""
        (self.folder / "brief.json").write_bytes(msgspec.json.encode(brief))
        self.tally.write_text("")
        for note in self.folder.glob("*.note"):
            note.unlink()

    def brief(self) -> Brief:
        return msgspec.json.decode((self.folder / "brief.json").read_bytes(), type=Brief)

    def count(self, what: str) -> None:
        with self.tally.open("a") as tally:
            print(what, file=tally)

    def counted(self, what: str) -> int:
        return self.tally.read_text().split().count(what)

    def note(self, topic: str, text: str) -> None:
        (self.folder / f"{topic}.note").write_text(text)

    def noted(self, topic: str) -> str | None:
        path = self.folder / f"{topic}.note"
        return path.read_text() if path.exists() else None
