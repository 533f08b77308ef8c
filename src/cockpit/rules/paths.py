"""Kinds of file, told by their paths. Globs follow the rules of .gitignore."""

import re
from collections.abc import Callable, Iterable
from functools import cache

TESTS = ("test/", "tests/", "__tests__/", "spec/", "test_*", "*_test.*", "*.test.*", "*.spec.*")
SNAPSHOTS = ("__snapshots__/", "*.snap", "*.ambr", "*.golden", "*.approved.*")
COCKPIT = ("/cockpit.toml", "/.cockpit")
CI = (
    *("/.github/workflows/", "/.github/actions/", "/.gitlab-ci.yml", "/.gitlab/ci/", "/.circleci/", "/.ci/"),
    *("/.buildkite/", "/.travis.yml", "/azure-pipelines.yml", "/bitbucket-pipelines.yml", "/.woodpecker*"),
    *("/.forgejo/workflows/", "/.gitea/workflows/", "/.drone.yml", "Jenkinsfile"),
)
# Files that can change what a check does without changing the product.
STEERING = (
    *("conftest.py", "sitecustomize.py", "usercustomize.py", "*.pth", "/pytest.py", "/pytest/", "/unittest*"),
    *("Makefile", "GNUmakefile", "makefile", "*.mk", "justfile", "noxfile.py", "tox.ini", "pytest.ini"),
    *("pytest.toml", ".pytest.*", "pyproject.toml", "setup.py", "setup.cfg", "requirements*.txt", "*.lock"),
    *(
        "package.json",
        "package-lock.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        ".npmrc",
        "tsconfig*.json",
    ),
    *("jest.config.*", "vitest.config.*", "vite.config.*", ".mocharc*", "go.mod", "go.sum", "go.work"),
    *("Cargo.toml", "build.rs", ".cargo/", ".coveragerc", "ruff.toml", ".ruff.toml", "mypy.ini", ".flake8"),
    *(".eslintrc*", "eslint.config.*", ".gitattributes"),
)
DOCTRINE = (
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", "CONTRIBUTING.md", ".cursorrules", ".cursor/rules/", ".claude/"),
    *(
        ".agents/",
        "/.cockpit/prompts/",
        "/.cockpit/rules/",
        "/.cockpit/skills/",
        "/docs/rules/",
        "/docs/process/",
    ),
)
DOCS = ("*.md", "*.rst", "*.txt", "*.adoc", "/docs/")
SENSITIVE = (
    "*auth*",
    "*crypto*",
    "*security*",
    "*password*",
    "*permission*",
    "*secret*",
    "*login*",
    "!AUTHORS*",
)


def matches(globs: Iterable[str], path: str) -> bool:
    return _compiled(tuple(globs))(path)


@cache
def _compiled(globs: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import PathSpec

    return PathSpec.from_lines("gitignore", [glob.removeprefix("./") for glob in globs]).match_file


def bad_glob(globs: Iterable[str]) -> str | None:
    for glob in globs:
        try:
            if set(glob) & set("![\\"):  # no other can be wrong, and pathspec is slow to import
                matches([glob], "")
        except (ValueError, re.error):
            return glob
    return None
