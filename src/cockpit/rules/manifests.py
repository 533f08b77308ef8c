"""A manifest holds two things: what the product is and needs, and how it is built and checked."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from cockpit.rules.paths import matches

Table = dict[str, Any]

# These say only what is installed.
PINS = (
    "*.lock", "*.lockb", "*.lockfile", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.mod",
    "go.sum", "Gemfile", "Pipfile", "*requirements*.txt", "*requirements*.in", "constraints*.txt",
    "**/requirements/*.txt", "**/requirements/*.in", "environment*.y*ml",
)  # fmt: skip
_ABOUT = (
    "name", "version", "description", "keywords", "license", "homepage", "repository", "authors", "readme",
    "maintainers", "classifiers", "documentation",
)  # fmt: skip
# For each manifest, the keys that say what the product needs, and those that say what it is.
# Every other key is taken for part of the harness.
_NEEDS = {
    "package.json": (
        "dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "overrides", "resolutions",
    ),
    "composer.json": ("require", "require-dev"),
    "Pipfile": ("packages", "dev-packages"),
    "Cargo.toml": (
        "dependencies", "dev-dependencies", "build-dependencies", "workspace.dependencies", "target", "patch",
    ),
    "pyproject.toml": (
        "project.dependencies", "project.optional-dependencies", "dependency-groups", "build-system.requires",
        "tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group",
        "tool.uv.dev-dependencies", "tool.uv.sources", "tool.pdm.dev-dependencies",
    ),
}  # fmt: skip
_PRODUCT = {
    "package.json": (
        # Its name is left out, since a package can be loaded by its own name in place of an installed one.
        *_ABOUT[1:], "author", "contributors", "bugs", "funding", "private", "engines", "files", "bin", "main",
        "module", "browser", "type", "types", "typings", "exports", "imports", "sideEffects", "publishConfig",
    ),
    "composer.json": (*_ABOUT, "autoload.psr-4", "bin"),
    "Cargo.toml": (*(f"package.{key}" for key in (*_ABOUT, "edition", "rust-version", "categories")), "bin"),
    "pyproject.toml": (
        *(f"{table}.{key}" for table in ("project", "tool.poetry") for key in (*_ABOUT, "urls", "scripts")),
        "project.requires-python", "project.license-files",
    ),
}  # fmt: skip
_REQUIREMENT = r"[A-Za-z0-9][\w.-]*"
# Manifests that are programs or XML: where each names a package.
_NAMING = {
    "go.mod": r"(?m)^(?:require |replace |\t)(\S+\.\S+) (?!.*// indirect)",
    "environment.yml": r"(?m)^\s*- ([\w.-]+)(?![\w.-]*:)",
    "Gemfile": r"""(?m)^\s*gem\s+["']([^"']+)""",
    "pom.xml": r"<artifactId>\s*([^<\s]+)",
    "build.gradle": r"""["']([\w.-]+:[\w.-]+)[:"']""",
    "build.gradle.kts": r"""["']([\w.-]+:[\w.-]+)[:"']""",
}
_ELSEWHERE = re.compile(r"://|^(git|github|file|link|npm):|^[\w.-]+/[\w.-]+(#|$)")


def has_both(path: str) -> bool:
    """Whether the two can be told apart in this file."""
    return posixpath.basename(path) in _PRODUCT


def with_product_of(path: str, trunks: str, candidates: str) -> str:
    """The trunk's manifest, with what the candidate's says that the product is and needs."""
    name = posixpath.basename(path)
    old, new = _parsed(name, trunks), _parsed(name, candidates)
    if not old or not new:
        return trunks
    mixed = deepcopy(old)
    for key in (*_PRODUCT[name], *_NEEDS[name]):
        _set(mixed, key, _get(new, key))
    if _without_empty_tables(mixed) == _without_empty_tables(new):
        return candidates
    if mixed == old:
        return trunks
    import tomli_w

    return json.dumps(mixed, indent=2) if name.endswith(".json") else tomli_w.dumps(mixed)


def needs_differ(path: str, trunks: str, candidates: str) -> bool:
    name = posixpath.basename(path)
    old, new = _parsed(name, trunks), _parsed(name, candidates)
    return any(_get(old, key) != _get(new, key) for key in _NEEDS.get(name, ()))


def for_tools(path: str, text: str) -> str:
    """What a file of settings says to tools, less what a manifest says of the product and its scripts."""
    name = posixpath.basename(path)
    if name not in _PRODUCT:
        return text
    table = _parsed(name, text)
    for key in (*_PRODUCT[name], *_NEEDS[name], "scripts", "project"):
        _set(table, key, None)
    return json.dumps(table, default=str)


def own_name(path: str, text: str) -> str:
    table = _parsed(posixpath.basename(path), text)
    return canonical(
        str(_get(table, "name") or _get(table, "project.name") or _get(table, "package.name") or "")
    )


def dependencies(path: str, text: str) -> set[str]:
    """The packages that a file asks for. One that comes from elsewhere than its registry counts as another."""
    name = posixpath.basename(path)
    if name in _NEEDS:
        table = _parsed(name, text)
        found = [package for key in _NEEDS[name] for package in _packages(_get(table, key), key)]
    elif name in _NAMING:
        found = re.findall(_NAMING[name], text)
    elif name == "setup.py":
        lists = re.findall(r"(?s)(?:_requires?|requirements)\s*=\s*[\[({](.*?)[\])}]\s*[,)\n]", text)
        found = re.findall(rf"""["']({_REQUIREMENT})[^"']*["'](?!\s*:)""", " ".join(lists))
    elif name == "setup.cfg":
        lists = re.findall(r"(?m)^\w+_requires?\s*=(.*(?:\n[ \t]+.*)*)", text)
        found = [_requirement(line) for block in lists for line in block.splitlines()]
    elif name.endswith((".txt", ".in")) and matches(PINS, path):
        found = [_requirement(line) for line in text.splitlines()]
    else:
        found = []
    return {canonical(package) for package in found if package}


def canonical(package: str) -> str:
    """A package's name as registries compare it, without any version that follows."""
    name = package.strip() if "(from " in package else re.split(r"(?<=.)[\s@<>=~!\[;^]", package.strip())[0]
    return name.lower().replace("_", "-")


def _requirement(line: str) -> str:
    line = line.partition(" #")[0].strip()
    included = re.fullmatch(r"(?:-r|--requirement)[ =]*(\S+)", line)
    if line.startswith(("#", "-c", "--hash", "--constraint")) or (included and _is_known(included[1])):
        return ""
    plain = re.match(_REQUIREMENT, line)
    if plain and "://" not in line:
        return plain[0]
    return f"a package (from {line})" if line and line not in ("-e .", ".") else ""


def _is_known(included: str) -> bool:
    """A file that is read for its packages anyway, or that lies beside those which are."""
    return matches(PINS, included) or bool(
        re.fullmatch(r"(base|common|dev|docs|prod\w*|tests?)\.(txt|in)", included)
    )


def _packages(value: object, key: str) -> Iterator[str]:
    """From a list of requirements, a table of names and versions, or groups of either."""
    if isinstance(value, list):
        yield from (_requirement(item) for item in value if isinstance(item, str))
    elif isinstance(value, dict):
        is_grouped = key.endswith(("optional-dependencies", "groups", "group", "target", "patch"))
        for name, detail in value.items():
            if is_grouped or name.endswith("dependencies") or ".pdm." in key:
                yield from _packages(detail, "" if isinstance(detail, dict) else key)
            elif source := _source(detail):
                yield f"{name} (from {source})"
            elif name not in ("python", "optional"):
                yield name


def _source(detail: object) -> str:
    if isinstance(detail, dict):
        return next((str(detail[key]) for key in ("git", "url", "package") if key in detail), "")
    return detail if isinstance(detail, str) and _ELSEWHERE.search(detail) else ""


def _parsed(name: str, text: str) -> Table:
    try:
        table = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
    return table if isinstance(table, dict) else {}


def _get(table: Any, key: str) -> Any:
    for part in key.split("."):
        table = table.get(part) if isinstance(table, dict) else None
    return table


def _set(table: Table, key: str, value: object) -> None:
    """None removes the key."""
    first, _, rest = key.partition(".")
    if not rest and value is None:
        table.pop(first, None)
    elif not rest:
        table[first] = value
    elif isinstance(table.get(first), dict) or (first not in table and value is not None):
        _set(table.setdefault(first, {}), rest, value)


def _without_empty_tables(table: Table) -> Table:
    inner = {
        key: _without_empty_tables(item) if isinstance(item, dict) else item for key, item in table.items()
    }
    return {key: item for key, item in inner.items() if item != {}}
