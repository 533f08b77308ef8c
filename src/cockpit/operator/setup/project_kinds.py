"""Recognises the kind of a project from its committed files, without running any of its code."""

import re

from cockpit.operator.setup import node, python
from cockpit.operator.setup.projects import Files, Offer, Project, runner


def recognise(files: Files) -> Project:
    kinds = (python.propose, node.propose, _go, _rust, _make)
    project = next(filter(None, (kind(files) for kind in kinds)), Project("unknown"))
    if not project.checks and (by_make := _make(files)):
        project.checks = by_make.checks
    if project.server:
        what = "an agent that uses the server as a user would, at most every 4 hours"
        project.offers.append(Offer("product", "tester", what, {"service": "web"}))
    if "bench" in _targets(files):
        what = "the number on the last line of `make bench`"
        project.offer_metric("benchmark", what, "make -s bench", "lower", "5%")
    if files.has_folder(".github/workflows"):
        linter = {"command": "actionlint", "security": True}
        project.offers.append(Offer("checks", "workflows", "lint the workflows (needs actionlint)", linter))
    return project


def _go(files: Files) -> Project | None:
    if not files.has("go.mod"):
        return None
    names = "$(grep -Eo '^func (Test|Example|Fuzz)[^(]*' \"$1\" | cut -c6- | paste -sd'|' -)"
    one = {
        "*.go": f'go test -v "./$(dirname "$1")" -run "^({names})$"',
        "Test*|Example*|Fuzz*|^*": 'go test -v ./... -run "$1"',
        "*": 'go test -v "./$1"',
    }
    project = Project("Go")
    project.installs_once("go mod download", files, "**/go.mod", "**/go.sum", "go.work", "go.work.sum")
    project.checks["tests"] = {"command": "go test ./...", "runner": runner(one)}
    project.checks["vet"] = {"command": "go vet ./..."}
    measure = "go test -coverprofile=$TMPDIR/cover ./... >&2"
    project.offer_coverage(measure + " && go tool cover -func=$TMPDIR/cover | awk 'END {print $3}'")
    return project


def _rust(files: Files) -> Project | None:
    if not files.has("Cargo.toml"):
        return None
    # Without --workspace, Cargo tests only the root package if there is one.
    test = "cargo test --workspace"
    one = {"*.rs": f'{test} --test "$(basename "${{1%/main.rs}}" .rs)"', "*": f'{test} "$1"'}
    # Cargo reads no manifest without its source files, so it cannot be [dependencies]. Its cache spares the download.
    fetch = "cargo fetch --locked" if files.has("Cargo.lock") else "cargo fetch"
    project = Project("Rust", fetch, {"tests": {"command": test, "runner": runner(one)}})
    warnings = (
        "cargo clippy --workspace --message-format=short -- --cap-lints=warn 2>&1"
        " | awk '/: warning/ {n++} /^ *Finished/ {print n+0}'"
    )
    project.offer_metric("clippy_warnings", "warnings that clippy reports", warnings, "lower")
    return project


def _make(files: Files) -> Project | None:
    if not files.has("Makefile"):
        return None
    targets = _targets(files)
    tests = next((target for target in ("test", "tests", "check") if target in targets), None)
    checks = {"tests": f"make {tests}"} if tests else {"build": "make"}
    if "lint" in targets:
        checks["lint"] = "make lint"
    return Project("Make", None, {name: {"command": command} for name, command in checks.items()})


def _targets(files: Files) -> list[str]:
    return " ".join(re.findall(r"^([\w-][\w -]*):(?!:?=)", files.read("Makefile"), re.MULTILINE)).split()
