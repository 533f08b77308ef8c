"""Recognises a project from its committed files. Nothing of the project is run."""

import json
import re
import shutil
import subprocess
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

    def parsed(self, path: str) -> Table:
        try:
            data = (json.loads if path.endswith(".json") else tomllib.loads)(self.read(path))
        except ValueError:
            return {}
        return data if isinstance(data, dict) else {}


@dataclass(frozen=True)
class Offer:
    """A metric or a check that fits, but that the operator has to want."""

    table: Literal["metrics", "checks"]
    name: str
    what: str
    settings: Table


@dataclass
class Project:
    kind: str
    setup: str | None = None
    checks: dict[str, Table] = field(default_factory=dict)
    offers: list[Offer] = field(default_factory=list)

    def metric(self, name: str, what: str, command: str, better: str, tolerance: float | str = 0) -> None:
        self.offers.append(
            Offer("metrics", name, what, {"command": command, "better": better, "tolerance": tolerance})
        )


def recognise(files: Files) -> Project:
    project = next(
        filter(None, (kind(files) for kind in (_python, _node, _go, _rust, _make))), Project("unknown")
    )
    if not project.checks and (by_make := _make(files)):
        project.checks = by_make.checks
    if re.search(r"^bench\s*:", files.read("Makefile"), re.MULTILINE):
        project.metric(
            "benchmark", "the number on the last line of `make bench`", "make -s bench", "lower", "5%"
        )
    if any(path.startswith(".github/workflows/") for path in files.paths):
        linter = {"command": "actionlint", "security": True}
        project.offers.append(Offer("checks", "workflows", "lint the workflows (needs actionlint)", linter))
    return project


def _python(files: Files) -> Project | None:
    is_package = files.has("pyproject.toml", "setup.py")
    tests = any(re.search(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$", path) for path in files.paths)
    if not (
        is_package
        or files.has("requirements.txt")
        or (tests and not files.has("package.json", "go.mod", "Cargo.toml"))
    ):
        return None
    meta = files.parsed("pyproject.toml")
    optional = meta.get("project", {}).get("optional-dependencies", {})
    extras = [name for name in ("test", "tests", "testing") if name in optional] or ["dev"] * (
        "dev" in optional
    )
    if files.has("uv.lock"):
        sync = "uv sync --locked" + "".join(f" --extra {name}" for name in extras)
        project, python, install = Project("Python (uv)", sync), ".venv/bin/python", "uv pip install -q"
        if 'name = "pytest"' not in files.read("uv.lock"):
            project.setup = f"{sync} && {install} pytest"
    else:
        python, install = ".venv/bin/python", ".venv/bin/pip install -q"
        wanted = _requirements(files, meta, extras)
        installable = files.has("setup.py") or "project" in meta or "build-system" in meta
        own = [f"-e '.[{','.join(extras)}]'" if extras else "-e ."] * installable
        project = Project(
            "Python (pip)", f"python3 -m venv .venv && {install} {' '.join([*own, *wanted, 'pytest'])}"
        )
        if not (wanted or extras or _has_dependencies(files, meta)) and _has_pytest():
            # Nothing to install, so each worktree is ready at once.
            project.setup = None
            python = (
                "PYTHONPATH=src python3"
                if any(path.startswith("src/") for path in files.paths)
                else "python3"
            )
    # Without the flag, one test file that cannot be imported would hide the result of all the others.
    command = f"{python} -m pytest -q --continue-on-collection-errors --junitxml={REPORT}"
    if tests or is_package:
        project.checks["tests"] = {"command": command, "junit": REPORT}
    with_tool = f"{install} {{}} && " if project.setup else ""
    cover = f"{python} -m coverage run --source=. -m pytest -q >/dev/null; {python} -m coverage report --format=total"
    project.metric(
        "coverage", "test coverage, in per cent", with_tool.format("coverage") + cover, "higher", 1
    )
    if "mypy" in meta.get("tool", {}) or files.has("mypy.ini"):
        errors = f"{python} -m mypy . | awk '/: error:/ {{n++}} END {{if (NR) print n+0}}'"
        project.metric("type_errors", "errors that mypy reports", with_tool.format("mypy") + errors, "lower")
    return project


def _requirements(files: Files, meta: Table, extras: list[str]) -> list[str]:
    pattern = r"(requirements([-_/](dev|tests?))?|(dev|tests?)[-_/]requirements)\.txt"
    listed = [f"-r {path}" for path in sorted(files.paths) if re.fullmatch(pattern, path)]
    groups = meta.get("dependency-groups", {})
    group: list[object] = next(
        (groups[name] for name in ("test", "tests", "dev") if name in groups and not extras), []
    )
    return [*listed, *("'" + item.replace("'", '"') + "'" for item in group if isinstance(item, str))]


def _has_dependencies(files: Files, meta: Table) -> bool:
    project, legacy = meta.get("project", {}), files.read("setup.py") + files.read("setup.cfg")
    declared = project.get("dependencies") or project.get("dynamic") or "poetry" in meta.get("tool", {})
    return bool(
        declared or project.get("scripts") or re.search("install_requires|ext_modules|entry_points", legacy)
    )


def _has_pytest() -> bool:
    """-I keeps the repository's own files off the import path."""
    python = shutil.which("python3")
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"
    return (
        python is not None
        and subprocess.run([python, "-I", "-c", probe], cwd="/", capture_output=True).returncode == 0
    )


def _node(files: Files) -> Project | None:
    if not files.has("package.json"):
        return None
    package = files.parsed("package.json")
    scripts, tool = package.get("scripts", {}), "pnpm" if files.has("pnpm-lock.yaml") else "npm"
    project = Project(f"Node ({tool})")
    if tool == "pnpm":
        project.setup = "pnpm install --frozen-lockfile"
    elif package.get("dependencies") or package.get("devDependencies"):
        install = "npm ci" if files.has("package-lock.json") else "npm install --no-package-lock"
        project.setup = f"{install} --prefer-offline --no-audit --no-fund"
    if "no test specified" not in scripts.get("test", "no test specified"):
        project.checks["tests"] = {"command": f"{tool} test", "runner": _node_runner(scripts["test"], tool)}
    if "lint" in scripts and "lint" not in scripts.get("test", ""):
        project.checks["lint"] = {"command": f"{tool} run lint"}
    if files.has("tsconfig.json"):
        errors = "npx --no tsc --noEmit | awk '/error TS/ {n++} END {print n+0}'"
        project.metric("type_errors", "errors that tsc reports", errors, "lower")
    if "build" in scripts:
        size = f"{tool} run build >/dev/null && find dist -type f -exec cat {{}} + | wc -c"
        project.metric("bundle_bytes", "the size of dist/", size, "lower", "2%")
    return project


def _node_runner(script: str, tool: str) -> str:
    """A test script often lints first, or names all the tests, so one file goes to the runner itself."""
    runners = {
        "vitest": "npx --no vitest run",
        "jest": "npx --no jest",
        "mocha": "npx --no mocha",
        "ava": "npx --no ava",
    }
    runners |= {"tape": "node", "uvu": "node", "tap": "npx --no tap", "node .*--test": "node --test"}
    found = next((runner for word, runner in runners.items() if re.search(rf"\b{word}\b", script)), None)
    return found or ("npm test --" if tool == "npm" else "pnpm test")


def _go(files: Files) -> Project | None:
    if not files.has("go.mod"):
        return None
    checks: dict[str, Table] = {
        "tests": {"command": "go test ./...", "runner": "go test ./... -v -run"},
        "vet": {"command": "go vet ./..."},
    }
    project = Project("Go", "go mod download", checks)
    cover = 'go test -coverprofile="$TMPDIR/c" ./... >/dev/null; '
    cover += "go tool cover -func=\"$TMPDIR/c\" | awk 'END {print $3}'"
    project.metric("coverage", "test coverage, in per cent", cover, "higher", 1)
    return project


def _rust(files: Files) -> Project | None:
    if not files.has("Cargo.toml"):
        return None
    project = Project(
        "Rust", "cargo fetch" + " --locked" * files.has("Cargo.lock"), {"tests": {"command": "cargo test"}}
    )
    warnings = "cargo clippy --message-format=short 2>&1 | awk '/: warning/ {n++} END {print n+0}'"
    project.metric("clippy_warnings", "warnings that clippy reports", warnings, "lower")
    return project


def _make(files: Files) -> Project | None:
    if not files.has("Makefile"):
        return None
    targets = re.findall(r"^([\w-]+)\s*:(?!=)", files.read("Makefile"), re.MULTILINE)
    tests = next((target for target in ("test", "tests", "check") if target in targets), None)
    checks: dict[str, Table] = (
        {"tests": {"command": f"make {tests}"}} if tests else {"build": {"command": "make"}}
    )
    return Project("Make", None, checks | ({"lint": {"command": "make lint"}} if "lint" in targets else {}))
