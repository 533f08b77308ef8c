"""Offers, as checks, the hooks that a team runs on each commit's files and message."""

import re
import shlex
import shutil
from typing import Any

import yaml

from cockpit.model.text import one_line
from cockpit.operator.setup.projects import Files, Project

_PRE_COMMIT = ".pre-commit-config.yaml"
_FOR_MESSAGES = ("commitizen", "commitlint", "conventional-pre-commit", "gitlint")
# A hook looks only at staged files, and a check's checkout has none. So it gets a scratch repository in which every
# file is staged. A formatter may fix a file and exit 0, which the last command turns into a failure.
_ALL_STAGED = (
    '(export GIT_DIR="$(mktemp -d)" GIT_WORK_TREE="$PWD" PATH="$PWD/node_modules/.bin:$PATH"'
    " && git init -q && git add -A && {hook}) && git diff --exit-code"
)
# A commit-msg hook gets the message in a file. Only cockpit's messages are judged, and not those on the trunk.
_WITH_THE_MESSAGE = (
    'message=$(mktemp) && git log -1 --format=%B >"$message" || exit; '
    "grep -q '^Cockpit-Task:' \"$message\" || exit 0; "
)


def offer(project: Project, files: Files) -> None:
    def offer_for_messages(tool: str, hook: str) -> None:
        command = _WITH_THE_MESSAGE + _ALL_STAGED.format(hook=f'{hook} "$message"')
        project.offer_check(
            f"{tool}-message", f"the commit-msg hook of {tool}, on cockpit's commits", command
        )

    stages = _pre_commit_stages(project, files) if files.has(_PRE_COMMIT) else set()
    program = "uvx pre-commit" if shutil.which("uvx") and not shutil.which("pre-commit") else "pre-commit"
    if stages & {"pre-commit", "commit"}:
        command = f"{program} run --all-files --show-diff-on-failure"
        project.offer_check("pre-commit", f"the hooks of {_PRE_COMMIT}, on every file", command)
    if "commit-msg" in stages:
        offer_for_messages("pre-commit", f"{program} run --hook-stage commit-msg --commit-msg-filename")

    older = files.table("package.json", "husky", "hooks") or files.table(".huskyrc.json", "hooks")
    if husky := _husky(files, "pre-commit") if files.has(".husky/pre-commit") else older.get("pre-commit"):
        project.offer_check("husky", "husky's pre-commit hook, on every file", _ALL_STAGED.format(hook=husky))
    if files.has(".husky/commit-msg"):
        offer_for_messages("husky", _husky(files, "commit-msg"))
    elif isinstance(hook := older.get("commit-msg"), str):
        offer_for_messages("husky", f'HUSKY_GIT_PARAMS="$message" sh -c {shlex.quote(hook)} sh')

    lefthook = files.text("lefthook.*", ".lefthook.*", ".config/lefthook.*")
    hooks = re.findall(r"""(?m)^(?:\[+|\s*["'])?(pre-commit|commit-msg)\b""", lefthook)
    if "pre-commit" in hooks:
        command = _ALL_STAGED.format(hook="lefthook run pre-commit")
        project.offer_check("lefthook", "lefthook's pre-commit hooks, on every file", command)
    if "commit-msg" in hooks:
        offer_for_messages("lefthook", "lefthook run commit-msg")


def _husky(files: Files, name: str) -> str:
    """Up to husky 8, a hook first loads a script that is not committed. It only sets `-e`, so it is left out."""
    path = f".husky/{name}"
    if "/_/husky.sh" not in files.read(path):
        return f"sh -e {path}"
    return f"""sh -ec "$(grep -vF /_/husky.sh {path} || echo 'test -f "$0"')" {path}"""


def _pre_commit_stages(project: Project, files: Files) -> set[str]:
    """Returns the stages that have a hook. Some hooks for messages declare their stage only in their own repository."""
    try:
        config: Any = yaml.safe_load(files.read(_PRE_COMMIT))
        usual = config.get("default_stages", ["pre-commit"])
        stages = {
            stage for one in config["repos"] for hook in one["hooks"] for stage in hook.get("stages", usual)
        }
        installs_for_messages = "commit-msg" in config.get("default_install_hook_types", []) or any(
            hook.get("id") in _FOR_MESSAGES for one in config["repos"] for hook in one["hooks"]
        )
    except yaml.YAMLError as error:
        project.notes.append(
            f"{_PRE_COMMIT} is not valid YAML, and was left out: {one_line(str(error), 160)}"
        )
        return set()
    except (AttributeError, KeyError, TypeError):
        project.notes.append(f"{_PRE_COMMIT} has no `repos` with `hooks`, and was left out")
        return set()
    return stages | {"commit-msg"} if installs_for_messages else stages
