"""What `init` reads of a project, and what it proposes."""

import json
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Literal

Table = dict[str, Any]
REPORT = ".junit.xml"


@dataclass(frozen=True)
class Files:
    paths: Collection[str]
    read: Callable[[str], str]  # empty for a file that is not there

    def has(self, *names: str) -> bool:
        return any(name in self.paths for name in names)

    def has_folder(self, name: str) -> bool:
        return any(path.startswith(f"{name}/") for path in self.paths)

    def table(self, path: str, *keys: str) -> Table:
        """What a JSON or TOML file holds under `keys`; empty if that is no table."""
        parse = json.loads if path.endswith(".json") else tomllib.loads
        try:
            data = parse(self.read(path))
            for key in keys:
                data = data[key]
        except (ValueError, LookupError, TypeError):
            return {}
        return data if isinstance(data, dict) else {}


@dataclass(frozen=True)
class Offer:
    """A part of the config that suits the project, and is added only if the operator accepts it."""

    table: Literal["metrics", "checks", "product"]
    name: str
    what: str
    settings: Table

    @property
    def config(self) -> Table:
        return {self.table: self.settings if self.table == "product" else {self.name: self.settings}}


@dataclass
class Project:
    kind: str
    setup: str | None = None
    checks: dict[str, Table] = field(default_factory=dict)
    offers: list[Offer] = field(default_factory=list)
    server: str | None = None  # the command that starts it, as the service `web`

    def metric(self, name: str, what: str, command: str, better: str, tolerance: float | str = 0) -> None:
        """`command` has to fail or print nothing when its tool did not run: a zero would be believed."""
        settings = {"command": command, "better": better, "tolerance": tolerance}
        self.offers.append(Offer("metrics", name, what, settings))

    def coverage(self, command: str) -> None:
        self.metric("coverage", "test coverage, in per cent", command, "higher", 1)


def runner(cases: dict[str, str]) -> str:
    """Builds a runner for a tool that takes no path. `cases` maps a pattern for a test's file or id to a command."""
    lines = "".join(f"  {pattern}) {command};;\n" for pattern, command in cases.items())
    return f"run() {{ case $1 in\n{lines}esac; }}; run"
