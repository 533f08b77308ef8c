"""Proposes the setup and checks of a Python project."""

from fnmatch import filter as named
from pathlib import PurePosixPath

from cockpit.operator.setup import python_installs, servers
from cockpit.operator.setup.projects import REPORT, Files, Project, Table, runner
from cockpit.operator.setup.python_installs import META, PYTHON, REQUIREMENTS

# Without the last option, one test file that cannot be imported would hide the results of all the others.
_PYTEST = "pytest -q --continue-on-collection-errors"


def propose(files: Files) -> Project | None:
    declared = files.has(META, "setup.py", "requirements.txt")
    tested = _has(files, "test_*.py", "*_test.py", "test.py", "tests.py")
    # A Node, Go or Rust project often holds Python scripts, so it counts as Python only with both signs of Python.
    has_other = files.has("package.json", "go.mod", "Cargo.toml")
    if not (declared and tested if has_other else declared or tested):
        return None
    project, install = python_installs.propose(files)
    python = PYTHON
    if project.dependencies is None:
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


def _offer_metrics(project: Project, files: Files, install: str, suite: str | None) -> None:
    python = (
        f"PYTHONPATH=src {PYTHON}" if project.dependencies is None and files.has_folder("src") else PYTHON
    )
    if suite:
        # Test files are omitted, or any new test would raise the coverage just by its own lines.
        source = "src" if files.has_folder("src") else "."
        measure = f"coverage run --source={source} --omit='tests/*,test*.py,*_test.py' {suite}"
        report = f"{python} -m coverage report --format=total"
        project.offer_coverage(f"{install} coverage && {python} -m {measure} >&2; {report}")
    if "mypy" in files.table(META, "tool") or files.has("mypy.ini"):
        where = "" if "files" in files.table(META, "tool", "mypy") else " ."
        count = "awk '/^Success/ {print 0} /^Found .*checked/ {print $2}'"
        command = f"{install} mypy && {python} -m mypy{where} | {count}"
        project.offer_metric("type_errors", "errors that mypy reports", command, "lower")


def _has(files: Files, *patterns: str) -> bool:
    names = [PurePosixPath(path).name for path in files.paths]
    return any(named(names, pattern) for pattern in patterns)


def _dependencies(files: Files) -> str:
    paths = [META, "setup.py", "setup.cfg", *filter(REQUIREMENTS.fullmatch, files.paths)]
    return "\n".join(map(files.read, paths))
