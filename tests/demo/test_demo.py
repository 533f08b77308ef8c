"""The demo tells its story, from the checkout and from an installed copy."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCENES = (
    "convergent, export went from red to green",
    "3 builders work at once",
    "goes back with a comment on notes/commands/export.py:10",
    "drifting, remove is red",
    "tests/test_remove.py is an acceptance test",
    "the evaluator rejected it",
    "regressive, store_reads worsened from 2 to 52",
    "operator: bypass",
    "ci fails, so this goes first",
    "nudge: ",
    "over budget, out of budget for side effects",
    "operator: budget",
    "go except 2",
    "grade:errors: C",
)


@pytest.fixture
def tool(tmp_path, outer_environment):
    def run(*words):
        subprocess.run(
            [sys.executable, "-m", *map(str, words)], env=outer_environment, cwd=tmp_path, check=True
        )

    return run


def install(tool, package):
    tool("uv", "venv", "--quiet", "--python", sys.executable, "venv")
    tool(
        "uv",
        "pip",
        "install",
        "--quiet",
        "--python",
        "venv",
        "--constraint",
        ROOT / "constraints.txt",
        package,
    )


@pytest.mark.installs
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this copy is no git checkout")
def test_a_copy_installed_from_git_runs_and_holds_every_file_of_the_package(tmp_path, tool):
    def listed(*words):
        return subprocess.check_output(
            ["git", "-c", "safe.directory=*", *words], cwd=ROOT, text=True
        ).splitlines()

    install(tool, f"git+file://{ROOT}")
    [installed] = tmp_path.glob("venv/lib/*/site-packages")
    rows = [row.split() for row in listed("ls-tree", "-r", "HEAD:src")]
    assert len(rows) > 200
    assert listed("hash-object", *(installed / row[3] for row in rows)) == [row[2] for row in rows]
    assert b"cockpit 0." in subprocess.check_output([tmp_path / "venv/bin/cockpit", "--version"])


@pytest.mark.installs
def test_a_copy_installed_from_a_wheel_tells_the_whole_story(tmp_path, tool):
    tool("build", "--no-isolation", "--outdir", tmp_path, ROOT)  # by way of the sdist
    install(tool, next(tmp_path.glob("*.whl")))
    cockpit, demo = tmp_path / "venv/bin/cockpit", tmp_path / "demo"
    done = subprocess.run([cockpit, "demo", demo, "--headless"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [
        scene for scene in SCENES if scene not in done.stdout
    ] == [] and "a script, not a model" in done.stdout
    assert (
        subprocess.run([sys.executable, "scripts/run_tests.py"], cwd=demo, capture_output=True).returncode
        == 0
    )
    assert subprocess.check_output([sys.executable, "scripts/store_reads.py"], cwd=demo) == b"2\n"
    assert list((tmp_path / "venv").glob("lib/*/site-packages/cockpit/ui/themes/*.toml"))


def test_the_demo_leaves_a_folder_that_is_in_use_alone(project):
    assert "is not empty" in project.cli("demo", project.root, "--headless", status=2).err
    assert project.git("status", "--porcelain") == ""
