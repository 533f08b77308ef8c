"""Reads from a prompt what it says of cockpit's rules and of the project's commands."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

from pathspec import GitIgnoreSpec

_FIRST_SECTION_OF_THE_RUN = re.compile(r"^## The (task|contract)$", re.MULTILINE)


class Prompt:
    def __init__(self, text: str) -> None:
        self.text = text
        self.rules = _FIRST_SECTION_OF_THE_RUN.split(text)[0]
        self.feedback = self.section("Why the last attempt did not go through")
        self._measures = self.section("How cockpit measures this project")
        self.setup = self._command(r"Setup[^`\n]*")
        self.runner = self._command("A step of type `test` is the last argument of ")
        names = re.findall(r"^- Check `([^`]+)`", self._measures, re.MULTILINE)
        self.checks = {name: self._command(f"Check `{re.escape(name)}`: ") for name in names}
        self._test_paths = self._line("Test paths")

    def section(self, title: str) -> str:
        return self.text.partition(f"\n## {title}\n")[2].partition("\n## ")[0]

    def offers(self, key: str) -> bool:
        """Whether a contract may have this key."""
        return bool(re.search(rf'[`"]{key}\b', self.rules))

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.rules}\n{self.feedback}"))

    def contract(self) -> dict[str, Any]:
        found = re.search(r"^## The contract\s+(`{3,})toml\n(.*?)^\1$", self.text, re.MULTILINE | re.DOTALL)
        return tomllib.loads(found[2]) if found else {}

    def is_test(self, path: str) -> bool:
        globs = re.findall(r"`([^`]+)`", self._test_paths)
        if re.search(r"\bcase\b", self._test_paths):
            return matches([glob.lower() for glob in globs], path.lower())
        return matches(globs, path)

    def _line(self, start: str) -> str:
        return self._measures.partition(f"- {start}")[2].partition("\n")[0]

    def _command(self, lead: str) -> str:
        found = re.search(rf"^- {lead}`([^`]+)`", self._measures, re.MULTILINE)
        return found[1] if found else ""


def matches(globs: Iterable[str], path: str) -> bool:
    return _compiled(tuple(globs)).match_file(path)


def as_glob(path: str) -> str:
    return re.sub(r"[*?\[\]\\]|^[!#]", r"\\\g<0>", path)


@cache
def _compiled(globs: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(globs)
