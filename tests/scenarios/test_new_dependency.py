"""From `init` to a shipped task that adds a package from the real index, with no host named by hand."""

import os
import subprocess
import tomllib

import pytest

from cockpit.box.network.upstream import CERTIFICATES, PROXY_VARIABLE
from cockpit.workspace import indexes
from support.project import needs_box, result, write

PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = []\n'
PYTHON = {"shop.py": "", "test_shop.py": "def test_it_loads():\n    import shop\n", ".gitignore": ".venv\n"}
PYTHON_TEST = "test_new.py", "def test_new():\n    import shop\n\n    assert shop.six.PY3\n"
NODE_TEST = (
    "const assert = require('assert');\nrequire('node:test')('it', () => assert.ok(require('..')%s));\n"
)
PROJECTS = {  # The files, the command that locks them, the new test, the package, and the builder's shell.
    "pip": (
        PYTHON | {"requirements.txt": "iniconfig\n"},
        None,
        PYTHON_TEST,
        "six",
        ".venv/bin/pip install six && echo six >>requirements.txt && echo 'import six' >shop.py",
    ),
    "uv": (
        PYTHON | {"pyproject.toml": PYPROJECT},
        ["uv", "lock"],
        PYTHON_TEST,
        "six",
        "uv add six && echo 'import six' >shop.py",
    ),
    "npm": (
        {
            "package.json": '{"name": "shop", "scripts": {"test": "node --test"}}',
            "index.js": "",
            "test/shop.test.js": NODE_TEST % "",
            ".gitignore": "node_modules\n",
        },
        ["npm", "install", "--no-audit"],
        ("test/new.test.js", NODE_TEST % ".isNumber(1)"),
        "is-number",
        "npm install is-number && echo \"exports.isNumber = require('is-number');\" >index.js",
    ),
}


@needs_box
@pytest.mark.installs
@pytest.mark.parametrize("installer", PROJECTS)
def test_a_task_adds_a_package(make_project, outer_environment, installer):
    files, lock, (test, source), package, build = PROJECTS[installer]
    for name, value in outer_environment.items():
        if name in CERTIFICATES or PROXY_VARIABLE.fullmatch(name) or indexes.VARIABLES.fullmatch(name):
            os.environ[name] = value
    project = make_project(files=files)
    scripted = tomllib.loads(project.config_text())
    project.commit({"cockpit.toml": None, "tests/test_greeting.sh": None})
    if lock:
        subprocess.run(lock, cwd=project.root, check=True, capture_output=True)
        project.git("add", "--all")
        project.git("commit", "-qm", "Lock")
    project.cli("init", "--yes")
    project.configure(tomllib.loads(project.on_trunk("cockpit.toml")) | {"agents": scripted["agents"]})
    contract = {"objective": f"Use {package}", "verify": [{"type": "test", "command": test}]}
    plan = write(test, source)
    if not project.ws.reload().installs:  # A project's first package brings its `setup`.
        plan += write("cockpit.toml", f'setup = "npm ci"\n{project.on_trunk("cockpit.toml")}')
        contract["unlocks"] = ["cockpit.toml"]
    project.script(planner=plan + result(**contract, dependencies=[package]), builder=build)
    project.add()
    project.ship()
    assert project.state() == "shipped" and project.ws.config.box.is_closed, project.story()
    assert len(project.prompts("builder")) == 1 and project.ws.config.box.allow == []
