"""Offers, as a check, the hooks that a team runs before each commit."""

import re
import shutil
from typing import Any

import yaml

from cockpit.model.text import one_line
from cockpit.operator.setup.projects import Files, Project

_PRE_COMMIT = ".pre-commit-config.yaml"
# A hook looks only at staged files, and a check's checkout has none. So it gets a scratch repository in which every
# file is staged. A formatter may fix a file and exit 0, which the last command turns into a failure.
_ALL_STAGED = (
    '(export GIT_DIR="$(mktemp -d)" GIT_WORK_TREE="$PWD" PATH="$PWD/node_modules/.bin:$PATH"'
    " && git init -q && git add -A && {hook}) && git diff --exit-code"
)


def offer(project: Project, files: Files) -> None:
    if files.has(_PRE_COMMIT) and _has_hooks_before_a_commit(project, files):
        program = "uvx pre-commit" if shutil.which("uvx") and not shutil.which("pre-commit") else "pre-commit"
        command = f"{program} run --all-files --show-diff-on-failure"
        project.offer_check("pre-commit", f"the hooks of {_PRE_COMMIT}, on every file", command)
    older = files.table("package.json", "husky", "hooks") or files.table(".huskyrc.json", "hooks")
    if husky := "sh -e .husky/pre-commit" if files.has(".husky/pre-commit") else older.get("pre-commit"):
        project.offer_check("husky", "husky's pre-commit hook, on every file", _ALL_STAGED.format(hook=husky))
    lefthook = files.text("lefthook.*", ".lefthook.*", ".config/lefthook.*")
    if re.search(r"""(?m)^(\[+|\s*["'])?pre-commit\b""", lefthook):
        command = _ALL_STAGED.format(hook="lefthook run pre-commit")
        project.offer_check("lefthook", "lefthook's pre-commit hooks, on every file", command)


def _has_hooks_before_a_commit(project: Project, files: Files) -> bool:
    try:
        config: Any = yaml.safe_load(files.read(_PRE_COMMIT))
        usual = config.get("default_stages", ["pre-commit"])
        stages = {
            stage for one in config["repos"] for hook in one["hooks"] for stage in hook.get("stages", usual)
        }
    except yaml.YAMLError as error:
        project.notes.append(
            f"{_PRE_COMMIT} is not valid YAML, and was left out: {one_line(str(error), 160)}"
        )
        return False
    except (AttributeError, KeyError, TypeError):
        project.notes.append(f"{_PRE_COMMIT} has no `repos` with `hooks`, and was left out")
        return False
    return bool(stages & {"pre-commit", "commit"})
