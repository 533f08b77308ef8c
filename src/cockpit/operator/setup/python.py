"""Proposes the setup and checks of a Python project."""

import re
import shlex
import shutil
import subprocess
from fnmatch import filter as named
from pathlib import PurePosixPath

from cockpit.operator.setup import servers
from cockpit.operator.setup.projects import REPORT, Files, Project, Table, runner

_META = "pyproject.toml"
_PYTHON = ".venv/bin/python"
_VENV = "python3 -m venv .venv"
_PIP = f"{_PYTHON} -m pip install -q"
_UV_PIP = "uv pip install -q"
_REQUIREMENTS = re.compile(r"(requirements([-_/](dev|tests?))?|(dev|tests?)[-_/]requirements)\.txt")
# Without the last option, one test file that cannot be imported would hide the results of all the others.
_PYTEST = "pytest -q --continue-on-collection-errors"


def propose(files: Files) -> Project | None:
    declared = files.has(_META, "setup.py", "requirements.txt")
    tested = _has(files, "test_*.py", "*_test.py", "test.py", "tests.py")
    # A Node, Go or Rust project often holds Python scripts, so it counts as Python only with both signs of Python.
    has_other = files.has("package.json", "go.mod", "Cargo.toml")
    if not (declared and tested if has_other else declared or tested):
        return None
    project, install = _environment(files)
    python = _PYTHON
    if project.setup is None:
        python = "PYTHONPATH=src python3" if files.has_folder("src") else "python3"
    if servers.is_django(files) and "pytest" not in _dependencies(files):
        suite = "manage.py test"
        label = '"$(echo "${1%.py}" | tr / .)"'
        one = {"*.py": f"{python} {suite} {label}", "*": f'{python} {suite} "$1"'}
        project.checks["tests"] = {"command": f"{python} {suite}", "runner": runner(one)}
    else:
        usual = _has(files, "test_*.py", "*_test.py") or not tested
        suite = f"-m {_PYTEST}" if usual else f"-m {_PYTEST} -o 'python_files=test*.py'"
        project.checks["tests"] = _pytest(f"{python} {suite} --junitxml={REPORT}", tested)
    project.server = servers.of_python(files, python, _dependencies(files))
    _offer_metrics(project, files, install, suite if tested else None)
    return project


def _pytest(command: str, tested: bool) -> Table:
    if tested:
        return {"command": command, "junit": REPORT}
    # pytest exits 5 if it finds no tests, which would make the check fail until the project has its first test.
    return {"command": f"{command} || [ $? = 5 ]", "runner": command, "junit": REPORT}


def _environment(files: Files) -> tuple[Project, str]:
    """Returns a `Project` with its setup command, and the install command to which a package's name can be added."""
    extras = _for_tests(files.table(_META, "project", "optional-dependencies"))
    groups = files.table(_META, "dependency-groups")
    if files.has("uv.lock"):
        words = ["uv sync --locked", *(f"--extra {name}" for name in extras)]
        words += [f"--group {name}" for name in _for_tests(groups)]
        words += ["--all-packages"] if files.table(_META, "tool", "uv", "workspace") else []
        return Project("Python (uv)", f"{' '.join(words)} && {_UV_PIP} pytest"), _UV_PIP
    if files.has("poetry.lock") or files.table(_META, "tool", "poetry"):
        # Without `in-project`, each worktree would leave a virtual environment behind in Poetry's cache.
        words = ["poetry config --local virtualenvs.in-project true && poetry install"]
        words += [f"--extras {name}" for name in extras]
        groups |= files.table(_META, "tool", "poetry", "group")
        words += [f"--with {name}" for name in _for_tests(groups)]
        return Project("Python (Poetry)", f"{' '.join(words)} && {_PIP} pytest"), _PIP
    wanted = [f"-r {path}" for path in sorted(files.paths) if _REQUIREMENTS.fullmatch(path)]
    wanted += [shlex.quote(item) for name in _for_tests(groups) for item in _members(groups, name)]
    if not (wanted or extras or _needs_installing(files)) and _has_pytest():
        return Project("Python (pip)"), f"{_VENV} && {_PIP} pytest"  # The project needs no setup.
    if files.has("setup.py") or {"project", "build-system"} & files.table(_META).keys():
        wanted.insert(0, f"-e '.[{','.join(extras)}]'" if extras else "-e .")
    return Project("Python (pip)", " ".join([_VENV, "&&", _PIP, *wanted, "pytest"])), _PIP


def _offer_metrics(project: Project, files: Files, install: str, suite: str | None) -> None:
    python = f"PYTHONPATH=src {_PYTHON}" if project.setup is None and files.has_folder("src") else _PYTHON
    if suite:
        # Test files are omitted, or any new test would raise the coverage just by its own lines.
        source = "src" if files.has_folder("src") else "."
        measure = f"coverage run --source={source} --omit='tests/*,test*.py,*_test.py' {suite}"
        report = f"{python} -m coverage report --format=total"
        project.offer_coverage(f"{install} coverage && {python} -m {measure} >&2; {report}")
    if "mypy" in files.table(_META, "tool") or files.has("mypy.ini"):
        where = "" if "files" in files.table(_META, "tool", "mypy") else " ."
        count = "awk '/^Success/ {print 0} /^Found .*checked/ {print $2}'"
        command = f"{install} mypy && {python} -m mypy{where} | {count}"
        project.offer_metric("type_errors", "errors that mypy reports", command, "lower")


def _for_tests(names: Table) -> list[str]:
    named_for_tests: list[str] = [name for name in ("test", "tests", "testing") if name in names]
    return named_for_tests or (["dev"] if "dev" in names else [])


def _members(groups: Table, name: str) -> list[str]:
    others = {key: group for key, group in groups.items() if key != name}
    return [
        member
        for item in groups.get(name, [])
        for member in ([item] if isinstance(item, str) else _members(others, item.get("include-group")))
    ]


def _has(files: Files, *patterns: str) -> bool:
    names = [PurePosixPath(path).name for path in files.paths]
    return any(named(names, pattern) for pattern in patterns)


def _dependencies(files: Files) -> str:
    paths = [_META, "setup.py", "setup.cfg", *filter(_REQUIREMENTS.fullmatch, files.paths)]
    return "\n".join(map(files.read, paths))


def _needs_installing(files: Files) -> bool:
    project, legacy = files.table(_META, "project"), files.read("setup.py") + files.read("setup.cfg")
    declared = any(project.get(key) for key in ("dependencies", "dynamic", "scripts"))
    return declared or bool(re.search("install_requires|ext_modules|entry_points", legacy))


def _has_pytest() -> bool:
    """Whether the `python3` on PATH has pytest. `-I` keeps the repository's own files off the import path."""
    python = shutil.which("python3")
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"
    if python is None:
        return False
    return subprocess.run([python, "-I", "-c", probe], cwd="/", capture_output=True).returncode == 0
