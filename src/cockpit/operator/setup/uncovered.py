"""Finds the source that no check covers, from the programs that the checks run and the folders that they run in.

It reads commands and measures nothing, so "covered" means only that a check runs that language's tools there.
"""

import posixpath
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cockpit.model.text import count, one_line
from cockpit.operator.setup import commands, node, packages, python, stacks
from cockpit.operator.setup.packages import Found, is_aside, is_inside
from cockpit.operator.setup.projects import Files, Run
from cockpit.rules.languages import LANGUAGES, Language
from cockpit.rules.paths import is_test

SHOWN = 8


class Gap(NamedTuple):
    folder: str
    language: str
    files: int
    is_product: bool  # false for examples, docs and helper scripts


def find(files: Files, checks: Sequence[str]) -> list[Gap]:
    """Returns the gaps that the commands `checks` leave, those in the product first."""
    found, source = packages.find(files), packages.sources(files)
    runs = [pair for check in checks for pair in _runs(files, check)]
    named = {commands.joined(run.folder, word) for run, _ in runs for word in _paths_in(run)} - {""}
    covered = {(one.folder, one.stack.name) for one in found if _is_covered(files, one, runs, named)}

    gaps: Counter[tuple[str, Language, bool]] = Counter()
    for path, language in source.items():
        if is_test(path):
            continue
        owners = [
            one
            for one in found
            if is_inside(path, one.folder) and language in packages.languages_of(one.stack)
        ]
        if owners:
            is_covered = (owners[-1].folder, owners[-1].stack.name) in covered
        else:
            is_covered = any(language is used and is_inside(path, run.folder) for run, used in runs)
        if not is_covered and path not in named:
            folder = _place(path, owners[-1].folder if owners else "", found)
            gaps[folder, language, bool(owners)] += 1

    def is_product(folder: str, language: Language, is_package: bool, number: int) -> bool:
        is_large = number * 10 >= len(source) and language.name != "shell"
        return (is_package or is_large) and not is_aside(folder)

    listed = [Gap(key[0], key[1].name, number, is_product(*key, number)) for key, number in gaps.items()]
    return sorted(listed, key=lambda gap: (not gap.is_product, -gap.files, gap.folder))


def described(gaps: Sequence[Gap]) -> str:
    parts = [
        f"{one_line(gap.folder) or 'the top folder'} ({gap.language}, {count(gap.files, 'file')})"
        for gap in gaps[:SHOWN]
    ]
    rest = [one_line(gap.folder) or "the top folder" for gap in gaps[SHOWN:]]
    return ", ".join([*parts, *dict.fromkeys(rest)])


def _paths_in(run: Run) -> list[str]:
    """Returns the words that may name what a command covers. A linter is given packages that it cannot test."""
    return [] if "lint" in run.text else run.text.split()[1:]


def _runs(files: Files, check: str) -> list[tuple[Run, Language]]:
    """Returns the commands that a check comes to, each with a language whose tools it runs."""
    runs = commands.followed(files, check)
    known = [(run, language) for run in runs for language in LANGUAGES if language.is_run_by(run.text)]
    if not runs:
        return []
    # Make compiles C by rules that are not followed. Any other unknown program is taken to test the main language.
    main = packages.leading(files.under(runs[0].folder))
    compiles = main and main.name == "C or C++" and runs[0].text.startswith("make")
    return [*known, (runs[0], main)] if main and (compiles or not known) else known


def _is_covered(files: Files, one: Found, runs: list[tuple[Run, Language]], named: set[str]) -> bool:
    own = [run for run, language in runs if language in packages.languages_of(one.stack)]
    if any(
        is_inside(run.folder, one.folder) and one.package.is_own(_from(one.folder, run.folder)) for run in own
    ):
        return True
    if own and one.folder and any(is_inside(path, one.folder) for path in named):
        return True
    above = [run for run in own if is_inside(one.folder, run.folder)]
    if one.stack is stacks.NODE:
        return node.is_reached(one.package, [run.text for run in above])
    if one.stack is stacks.PYTHON:
        reaching = (
            python.is_collected(files.under(run.folder), run.text, _from(run.folder, one.folder))
            for run in above
        )
        return python.is_tested(one.package) and not is_aside(one.folder) and any(reaching)
    return False


def _from(folder: str, inner: str) -> str:
    return posixpath.relpath(inner or ".", folder or ".") + "/"


def _place(path: str, package: str, found: list[Found]) -> str:
    """Returns the folder by which a gap is named: its package, or the first folder below the nearest package."""
    if package and not is_aside(package):
        return package
    around = [one.folder for one in found if is_inside(path, one.folder) and not is_aside(one.folder)]
    base = max(around, key=len, default="")
    below = posixpath.dirname(path).removeprefix(base).strip("/").split("/")
    # An example is named by the folder that shows it to be one.
    depth = next((number for number, name in enumerate(below, 1) if is_aside(name)), 1)
    return posixpath.join(base, *below[:depth]).rstrip("/")
