"""Holds the proposed checks against what the project's CI runs: offers the rest, and says where they differ."""

import re
import shlex

from cockpit.model.text import one_line, some
from cockpit.operator.setup import commands
from cockpit.operator.setup.projects import Files, Project, Run
from cockpit.operator.setup.workflows import Workflows

MOST_OFFERS = 6
_TESTS = re.compile(
    r"(?i)(?<![a-z])(tests?|verify|spec|pytest|unittest|runtests|tox|nox|ctest|rspec|phpunit|pest|jest|vitest"
    r"|cucumber|behave|behat)(?![a-z])"
)
_LINTS = re.compile(r"(?i)lint|clippy|fmt|format|rubocop|phpstan|psalm|phpcs|type-?check|types|\bcheck\b")
_POINTS_ELSEWHERE = re.compile(r"\b(?!PATH=|TZ=)(\w+)=\S*/")  # a variable that holds a path or an address
_CHORE = re.compile(
    r"(echo|printf|test|\[+|export|rm|mv|cp|ls|cat|mkdir|chmod|git|gh|tar|curl|wget|sudo|sed|grep|find|for|tee|Test-Path)\s"
    r"|\w+=|.*\b(install|add|sync|require|update|upload|publish|download|--version)\b|cmake (?!.*--target)|.*--notest"
)
# What stands in front of a program only to find it.
_LAUNCHER = re.compile(
    r"^((uv|poetry|pdm|pipenv) run|uvx|bundle exec|composer exec|npx|pnpm exec|@?php|\S*python[\d.]*|coverage run)"
    r"( -\S+)* "
)
_SAME = {
    **dict.fromkeys(("pytest", "tox", "nox", "hatch", "unittest", "py.test"), "pytest"),
    "mvnw": "mvn",
    "gradlew": "gradle",
    "gotestsum": "go test",
}
_TAKE_GOALS = ("mvn", "gradle", "rake")
_WITH_SUBCOMMANDS = ("deno", "cargo", "go", "make", "just", "dotnet", "composer")
# These programs need nothing that the proposed installs leave out, so CI's command can be offered as it is.
_READY = re.compile(
    r"(npm|pnpm|yarn|bun|deno|cargo|go|make|just|dotnet|composer|bundle|uv|vendor/bin/\S+|\./\S+) "
)


def tests(ci: Workflows) -> list[Run]:
    return list(dict.fromkeys(run for job in ci.jobs for run in job.runs if _is_test(run)))


def as_check(run: Run) -> str | None:
    """Returns the command for a check, unless it depends on a value that only CI has."""
    if "$" in run.folder + run.text or one_line(run.text, 300) != run.text:
        return None
    return f"cd {shlex.quote(run.folder)} && {run.text}" if run.folder else run.text


def note_differences(project: Project, files: Files, ci: Workflows) -> None:
    checked = _programs(files, [check["command"] for check in project.checks.values()])
    if others := [run for run in tests(ci) if not _is_among(files, run, checked)]:
        listed = list(dict.fromkeys(f"`{one_line(run.text, 70)}`" for run in others))
        project.notes.append(f"CI also runs {some(listed)}, which no check does")
    called = [one for run in tests(ci) for one in commands.followed(files, run.text, run.folder)]
    given = [
        name
        for run in (*tests(ci), *filter(_is_test, called))
        for name in _POINTS_ELSEWHERE.findall(run.variables)
    ]
    if given:
        project.notes.append(f"CI sets {some(list(dict.fromkeys(given)))} for its tests, and no check does")
    services = {name: None for job in ci.jobs if any(map(_is_test, job.runs)) for name in job.services}
    if services:
        names = one_line(some(list(services)))
        project.notes.append(f"CI tests beside {names}; tests that need them fail without [services]")


def offer_linters(project: Project, files: Files, ci: Workflows) -> None:
    offered = [offer.settings for offer in project.offers if offer.table == "checks"]
    known = _programs(files, [check["command"] for check in (*project.checks.values(), *offered)])
    linters: dict[str, str] = {}
    for run in (run for job in ci.jobs for run in job.runs):
        is_linter = _LINTS.search(run.text) and _READY.match(run.text) and not _CHORE.match(run.text)
        if is_linter and (command := as_check(run)) and not _is_among(files, run, known):
            linters.setdefault("ci-" + re.sub(r"\W+", "-", _program(run).split()[-1])[:40], command)
    for name, command in list(linters.items())[:MOST_OFFERS]:
        project.offer_check(name, f"`{command}`, as CI runs it", command)


def _is_among(files: Files, run: Run, programs: set[str]) -> bool:
    """Whether one of `programs` is the command itself, or a test command that it calls."""
    called = commands.followed(files, run.text, run.folder)
    return any(_program(one) in programs for one in (*called[:1], *filter(_is_test, called)))


def _is_test(run: Run) -> bool:
    return bool(_TESTS.search(_program(run)) or _is_build_tool(run)) and not _CHORE.match(run.text)


def _is_build_tool(run: Run) -> bool:
    return _program(run) in _TAKE_GOALS and bool(_TESTS.search(run.text) or "build" in run.text)


def _programs(files: Files, scripts: list[str]) -> set[str]:
    return {_program(run) for script in scripts for run in commands.followed(files, script)}


def _program(run: Run) -> str:
    """Returns what a command does, such as `cargo test`, without its options and whatever launches it."""
    text = _LAUNCHER.sub("", _LAUNCHER.sub("", run.text))
    words = [word for word in text.split() if word[0] not in "-+$" and word != "run"] or [""]
    if words[0] in ("sh", "bash") and words[1:]:
        words = words[1:]
    name = words[0].rpartition("/")[2]
    if name in ("npm", "pnpm", "yarn", "bun"):
        return " ".join(["npm", *words[1:2]])
    if name in _SAME or name in _TAKE_GOALS:
        return _SAME.get(name, name)
    return " ".join([name, *words[1:2]]) if name in _WITH_SUBCOMMANDS or words[1:2] == ["test"] else name
