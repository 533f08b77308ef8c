"""`init` recognises a project, and `doctor` tries what it wrote."""

import json
import subprocess

import pytest

from cockpit.operator.setup.init import Draft
from cockpit.operator.setup.projects import Files, recognise
from cockpit.workspace.workspace import parse_config
from support.project import COCKPIT

PYPROJECT = '[project]\nname = "x"\ndependencies = ["click"]\n[project.optional-dependencies]\ntest = ["pytest"]\n[tool.mypy]'
PACKAGE = json.dumps(
    {
        "scripts": {"test": "vitest", "lint": "eslint .", "build": "vite build"},
        "devDependencies": {"vitest": "3"},
    }
)


@pytest.mark.parametrize(
    ("files", "setup", "tests", "offers"),
    [
        (
            {"pyproject.toml": PYPROJECT, "uv.lock": 'name = "pytest"'},
            "uv sync --locked --extra test",
            ".venv/bin/python -m pytest",
            ["coverage", "type_errors"],
        ),
        (
            {"pyproject.toml": PYPROJECT},
            "-e '.[test]' pytest",
            ".venv/bin/python -m pytest",
            ["coverage", "type_errors"],
        ),
        (
            {"requirements.txt": "", "test_a.py": ""},
            "-r requirements.txt pytest",
            ".venv/bin/python -m pytest",
            ["coverage"],
        ),
        ({"src/a.py": "", "tests/test_a.py": ""}, None, "PYTHONPATH=src python3 -m pytest", ["coverage"]),
        (
            {"package.json": PACKAGE, "package-lock.json": "", "tsconfig.json": ""},
            "npm ci --prefer-offline --no-audit --no-fund",
            "npm test",
            ["type_errors", "bundle_bytes"],
        ),
        (
            {"package.json": PACKAGE, "pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile",
            "pnpm test",
            ["bundle_bytes"],
        ),
        (
            {"go.mod": "", ".github/workflows/ci.yml": ""},
            "go mod download",
            "go test ./...",
            ["coverage", "workflows"],
        ),
        ({"Cargo.toml": "", "Cargo.lock": ""}, "cargo fetch --locked", "cargo test", ["clippy_warnings"]),
        ({"Makefile": "CC := cc\ncheck: all\nbench:\n"}, None, "make check", ["benchmark"]),
    ],
    ids=["uv", "pip", "requirements", "plain python", "npm", "pnpm", "go", "rust", "make"],
)
def test_each_kind_of_project_gets_a_valid_config(files, setup, tests, offers):
    draft = Draft("main", recognise(Files(files, lambda path: files.get(path, ""))), None)
    plain, full = (parse_config(draft.text(accepted).encode()) for accepted in ([], offers))
    assert (plain.setup is None if setup is None else plain.setup.endswith(setup)) and plain.checks[
        "tests"
    ].command.startswith(tests)
    assert [offer.name for offer in draft.project.offers] == offers
    assert plain.metrics == {} and set(offers) <= {*full.metrics, *full.checks}


@pytest.fixture
def bare(make_project):
    project = make_project(
        trunk="develop", files={"Makefile": "test:\n\tsh tests/test_greeting.sh\nbench:\n\techo 7\n"}
    )
    project.commit({"cockpit.toml": None})
    return project


def test_init_commits_only_its_own_file_even_with_no_identity(bare):
    (bare.root / "README.md").write_text("staged")
    bare.git("add", "README.md")
    bare.cli("init", "--yes")
    assert (
        bare.git("show", "--name-only", "--format=") == "cockpit.toml"
        and bare.git("status", "--porcelain") == "M  README.md"
    )
    assert bare.json("status")["trunk"] == "develop"
    assert "exists already" in bare.cli("init", "--yes", status=1).err


def test_init_offers_metrics_and_the_commit(bare):
    subprocess.run([*COCKPIT, "init"], cwd=bare.root, input=b"y\nn\n", check=True, capture_output=True)
    assert "commit it" in bare.cli("status", status=2).err
    assert parse_config((bare.root / "cockpit.toml").read_bytes()).metrics["benchmark"].better == "lower"


def test_doctor_names_each_fix_and_calls_no_agent(make_project):
    project = make_project('[checks]\nlint = "no-such-linter"\n[metrics.m]\ncommand = "echo fast"')
    report = project.cli("doctor", status=1).out
    assert "✓ check tests" in report and "install it in `setup`" in report and "printed `fast`" in report
    assert "Turns: enforced" in report and list(project.shared.glob("*/prompt")) == []
    project.configure('[agents.default]\ncommand = ["no-such-agent"]')
    assert "✗ agent default" in project.cli("doctor", status=1).out
