"""What `init` reads of a project, and what it proposes."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal

from cockpit.rules import manifests
from cockpit.workspace.workspace import Workspace

Table = dict[str, Any]
REPORT = ".junit.xml"
_TOOLCHAIN_FILES = (".python-version", ".nvmrc", ".node-version", ".tool-versions", "mise.toml", ".mise.toml")


@dataclass(frozen=True)
class Files:
    paths: Collection[str]
    read: Callable[[str], str]  # returns a file's text, or "" if there is no such file
    search: Callable[[Iterable[str], Iterable[str]], list[str]] | None = None  # a faster way to do `holding`

    @classmethod
    def at(cls, ws: Workspace, commit: str) -> "Files":
        return cls(
            ws.git.entries(commit),
            cache(lambda path: ws.git.text(commit, path) or ""),
            partial(ws.git.holding, commit),
        )

    def has(self, *names: str) -> bool:
        return any(name in self.paths for name in names)

    def holding(self, words: Collection[str], suffix: str) -> list[str]:
        """Returns the files with that suffix that contain one of the words."""
        if self.search:
            return self.search(words, [suffix])
        return [
            path
            for path in self.paths
            if path.endswith(suffix) and any(word in self.read(path) for word in words)
        ]

    def present(self, *names: str) -> list[str]:
        """Returns those of the files and folders that the project has."""
        return [name for name in names if self.has(name) or self.has_folder(name)]

    def has_folder(self, name: str) -> bool:
        return any(path.startswith(f"{name}/") for path in self.paths)

    def table(self, path: str, *keys: str) -> Table:
        """Returns the table under the nested `keys` of a JSON or TOML file, or {} if there is none."""
        return manifests.table_at(path, self.read(path), ".".join(keys))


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
    dependencies: Table | None = None
    server: str | None = None  # the command that starts its web server, as the service `web`

    def installs_once(self, command: str, files: Files, *inputs: str) -> None:
        """Proposes [dependencies]. Its inputs are the globs in `inputs`, and the files that choose a toolchain."""
        globs = [*inputs, *(name for name in _TOOLCHAIN_FILES if files.has(name))]
        self.dependencies = {"command": command, "inputs": list(dict.fromkeys(globs))}

    def offer_metric(
        self, name: str, what: str, command: str, better: str, tolerance: float | str = 0
    ) -> None:
        """Offers a metric. `command` must fail or print nothing if it cannot measure, or a false 0 is recorded."""
        settings = {"command": command, "better": better, "tolerance": tolerance}
        self.offers.append(Offer("metrics", name, what, settings))

    def offer_coverage(self, command: str) -> None:
        self.offer_metric("coverage", "test coverage, in per cent", command, "higher", 1)


def runner(cases: dict[str, str]) -> str:
    """Returns a shell command that runs one test. `cases` maps a pattern for the test's file or id to its command."""
    lines = "".join(f"  {pattern}) {command};;\n" for pattern, command in cases.items())
    return f"run() {{ case $1 in\n{lines}esac; }}; run"
