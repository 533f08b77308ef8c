"""Reads the names of the packages that a manifest or a requirements file asks for."""

import json
import re
import tomllib
from pathlib import PurePosixPath

_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")
_REQUIREMENTS_FILE = re.compile(r".*requirements.*\.(txt|in)")
_SETUP_PY_TABLE = re.compile(
    r"\w*requires?\w*\s*=\s*(\[.*?\]|\{.*?\})(?=[,)]?\s*$)", re.DOTALL | re.MULTILINE
)
_QUOTED_VALUE = re.compile(r"""["']([\w.-]+)[^"'\n]*["'](?=\s*[,\]])""")


def named_in(path: str, text: str) -> set[str]:
    name = PurePosixPath(path).name
    try:
        if name == "package.json":
            return _of_package_json(text)
        if name == "pyproject.toml":
            return _of_pyproject(text)
    except ValueError:  # a fixture, or a file that the commit adds or deletes
        return set()
    if name == "setup.py":
        return {name for table in _SETUP_PY_TABLE.findall(text) for name in _QUOTED_VALUE.findall(table)}
    if _REQUIREMENTS_FILE.fullmatch(path):
        return _names(text.splitlines())
    return set()


def _of_package_json(text: str) -> set[str]:
    tables = [table for key, table in json.loads(text).items() if key.lower().endswith("dependencies")]
    return {name for table in tables if isinstance(table, dict) for name in table}


def _of_pyproject(text: str) -> set[str]:
    data = tomllib.loads(text)
    project, poetry = data.get("project", {}), data.get("tool", {}).get("poetry", {})
    lists = [
        data.get("build-system", {}).get("requires", []),
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *data.get("dependency-groups", {}).values(),
        poetry.get("dependencies", {}),
        *(group.get("dependencies", {}) for group in poetry.get("group", {}).values()),
    ]
    return _names([item for items in lists for item in items if isinstance(item, str)]) - {"python"}


def _names(requirements: list[str]) -> set[str]:
    return {found[1] for line in requirements if (found := _NAME.match(line))}
