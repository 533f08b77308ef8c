"""Which of a change's files are part of the harness, and what the plan has said of them."""

import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cache, cached_property

from cockpit.config.schema import as_text
from cockpit.model.contract import Contract
from cockpit.rules import harness, manifests, scripts
from cockpit.rules.harness import Harness, Kind
from cockpit.rules.paths import DOCS, is_source, is_test, matches
from cockpit.tasks import known_tests
from cockpit.workspace.workspace import Workspace

_PROSE = (*DOCS, "!*.txt")  # a product often keeps its data in a text file


def of_trunk(ws: Workspace, tip: str, start: str, contract: Contract, added: Iterable[str] = ()) -> Harness:
    """`start` is the trunk plus the acceptance tests. The trunk's scripts may call files that are only `added`."""
    config, tracked = ws.config, ws.git.entries(start)
    files, read = {*tracked, *added}, cache(lambda path: ws.git.text(start, path) or "")
    commands = [config.setup, *(metric.command for metric in config.metrics.values())]
    commands += [command for check in config.checks.values() for command in (check.command, check.runner)]
    called = [as_text(command) for command in commands if command]
    steps = [
        step.command for step in contract.verify if step.type == "command" and step.command not in called
    ]
    starts = [config.product.command, *(service.start for service in config.services.values())]
    using_the_product = "\n".join([*steps, *(as_text(command) for command in starts if command)])
    reported = known_tests.reported(ws, tip)

    def is_tested(path: str) -> bool:
        name = posixpath.basename(path)
        stem, suffix = posixpath.splitext(name)
        word = name if suffix in (".sh", ".bash") or not is_source(path) else stem
        pattern = f"(^|[^A-Za-z0-9_-]){re.escape(word)}($|[^A-Za-z0-9_-])".replace("\\-", "-")
        naming = ws.git.matching(start, pattern, [])
        return bool(re.search(pattern, using_the_product)) or any(
            is_test(one) or one in reported for one in naming
        )

    def is_imported(module: str) -> bool:
        return bool(ws.git.matching(tip, f"^[[:space:]]*(import|from) {module}([ .,]|$)", ["*.py"]))

    by_checks, by_steps = (scripts.reach(texts, files, read) for texts in (called, steps))
    return Harness(tracked, reported, by_checks, by_steps, cache(is_tested), cache(is_imported))


class Changed:
    """The harness files among `paths`, which are what a builder has changed from `start` to `commit`."""

    def __init__(
        self, ws: Workspace, contract: Contract, tip: str, start: str, commit: str, paths: Collection[str]
    ) -> None:
        self.ws, self.contract, self.start, self.commit, self.paths = ws, contract, start, commit, paths
        self.tip, self._harness = tip, of_trunk(ws, tip, start, contract, paths)
        self.kinds: dict[str, Kind] = {path: kind for path in paths if (kind := self.kind(path))}

    def kind(self, path: str) -> Kind | None:
        return self._harness.kind(path)

    def is_declared(self, path: str) -> bool:
        return harness.declared(self.contract, path, exists=path in self._harness.tracked)

    @cached_property
    def judging(self) -> list[str]:
        """Those that can change a verdict. A manifest's version or dependencies cannot."""
        return [
            path
            for path, kind in self.kinds.items()
            if kind != "pins" and not (path in self._manifests and self._manifests[path] == self._new(path))
        ]

    @cached_property
    def asked_for(self) -> list[str]:
        """Those that the task is about, so that it cannot be met without them."""
        scope, steps = self.contract.scope, "\n".join(step.command for step in self.contract.verify)
        only_harness = bool(scope) and all(path in self.kinds or matches(_PROSE, path) for path in self.paths)
        only_harness &= all(self._opens_no_product(glob) for glob in scope)
        tests = self.ws.git.raw("diff-tree", "-r", "-p", "-U0", self.tip, self.start).decode(errors="replace")
        return [
            path
            for path in self.judging
            if (self.kinds[path] == "test" and matches(self.contract.unlocks, path))
            or (
                self.kinds[path] != "test"
                and self.is_declared(path)
                and (only_harness or path in steps + tests)
            )
        ]

    def as_on_trunk(self, tree: str, paths: Iterable[str]) -> str:
        """`tree` with the trunk's version of `paths`. A manifest keeps what it says of the product."""
        mixed = {path: self._manifests[path] for path in paths if path in self._manifests}
        others = [path for path in paths if path not in mixed]
        return self.ws.git.with_files(self.ws.git.with_paths(tree, self.start, others), mixed)

    def undeclared(self) -> list[str]:
        """Plain reasons for the operator to look."""
        steering = [path for path in self.judging if self.kinds[path] == "setting"]
        pins = [path for path, kind in self.kinds.items() if kind == "pins"]
        pins += [
            path for path in self._manifests if manifests.needs_differ(path, self._old(path), self._new(path))
        ]
        allowed = set(map(manifests.canonical, self.contract.dependencies))
        old, new = (
            {
                name
                for path in self.kinds
                if self.kinds[path] != "test"
                for name in manifests.dependencies(path, read(path))
            }
            for read in (self._old, self._new)
        )
        reasons = {
            "it adds a dependency that the plan does not name": sorted(new - old - allowed),
            "it changes how the checks run, which the plan does not say": [
                path for path in steering if not self.is_declared(path)
            ],
            "it changes what is installed, which the plan does not say": [
                path for path in pins if not self.is_declared(path) and new <= old
            ],
        }
        return [f"{reason}: {', '.join(names)}" for reason, names in reasons.items() if names]

    @cached_property
    def _manifests(self) -> dict[str, str]:
        """Each manifest with the trunk's harness and the candidate's product."""
        return {
            path: manifests.with_product_of(path, self._old(path), self._new(path))
            for path in self.kinds
            if manifests.has_both(path) and path in self._harness.tracked and self._new(path)
        }

    def _opens_no_product(self, glob: str) -> bool:
        opened = [path for path in self._harness.tracked if matches([glob], path)] or [glob]
        return all(self.kind(path) or matches(_PROSE, path) for path in opened)

    def _old(self, path: str) -> str:
        return self.ws.git.text(self.start, path) or ""

    def _new(self, path: str) -> str:
        return self.ws.git.text(self.commit, path) or ""
