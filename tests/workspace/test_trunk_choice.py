"""Without a `trunk` key, work lands on the repository's default branch, and never on a feature branch."""

import shutil
import subprocess
from contextlib import closing

import pytest

from cockpit.workspace.workspace import Workspace
from support.project import COCKPIT


def trunk(project):
    return project.json("status")["trunk"]


def clone_of(project, default):
    """As if it had been cloned from a remote whose default branch is `default`."""
    project.git("remote", "add", "origin", str(project.shared / "origin.git"))
    project.git("update-ref", f"refs/remotes/origin/{default}", "HEAD")
    project.git("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{default}")


def test_the_first_task_is_added_on_a_feature_branch(project):
    project.git("switch", "-qc", "feature")
    mine = project.commit({"mine.txt": "unfinished"})
    project.add_contract()
    project.build("--ship")
    assert project.on_trunk("feature.txt") == "done\n" and project.git("rev-parse", "feature") == mine


@pytest.mark.parametrize("checked_out", ["feature", "main"])
def test_the_remotes_default_branch_goes_before_a_usual_name(make_project, checked_out):
    project = make_project(trunk="develop")
    clone_of(project, "develop")
    project.git("switch", "-qc", checked_out)
    project.add()
    assert trunk(project) == "develop"


@pytest.mark.parametrize("name", ["main", "production"])
def test_a_renamed_trunk_is_followed_even_by_a_running_process(make_project, name):
    project = make_project(trunk="master")
    clone_of(project, "master")
    project.add_contract()
    project.settle()
    project.git("switch", "-qc", "feature")
    project.git("branch", "-m", "master", name)
    project.trunk, before = name, project.git("rev-parse", "feature")
    project.build("--ship")
    assert project.on_trunk("feature.txt") == "done\n" and project.git("rev-parse", "feature") == before


@pytest.mark.parametrize("why", ["no usual name", "the default is not here", "the trunk was deleted"])
def test_where_nothing_shows_the_default_branch_the_operator_is_asked(make_project, why):
    project = make_project(trunk="develop")
    if why == "the default is not here":
        clone_of(project, "develop")
    elif why == "the trunk was deleted":
        project.add()
    project.git("switch", "-qc", "feature")
    if why != "no usual name":
        project.git("branch", "-D", "develop")
    assert 'trunk = "' in project.cli("task", "add", "Something", status=2).err
    project.git("branch", "-f", "develop")
    project.configure('trunk = "develop"')
    assert trunk(project) == "develop"


def test_a_config_that_is_only_on_a_feature_branch_does_not_make_that_the_trunk(project):
    project.commit({"cockpit.toml": None})
    project.git("switch", "-qc", "feature")
    project.configure("")
    said = project.cli("task", "add", "Something", status=2).err
    assert "`main`" in said and "`trunk`" in said
    project.configure('trunk = "feature"')
    assert trunk(project) == "feature"


def test_a_trunk_that_was_settled_earlier_stays(project):
    project.git("switch", "-qc", "chosen")
    project.ws.record_trunk("chosen")
    assert Workspace(project.root).trunk == "chosen"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_init_on_a_feature_branch_commits_to_the_default_branch(project, elsewhere):
    project.commit({"cockpit.toml": None})
    project.git("switch", "-qc", "feature")
    mine, other = project.commit({"mine.txt": "unfinished"}), project.shared / "main"
    if elsewhere:
        project.git("worktree", "add", str(other), "main")
    project.cli("init", "--yes")
    assert 'trunk = "main"' in project.on_trunk("cockpit.toml") and trunk(project) == "main"
    assert project.git("rev-parse", "HEAD") == mine and project.git("status", "--porcelain") == ""
    assert not elsewhere or project.git("-C", str(other), "status", "--porcelain") == ""


@pytest.mark.parametrize("how", ["option", "prompt"])
def test_init_asks_for_a_trunk_that_it_cannot_tell(make_project, how):
    project = make_project(trunk="develop")
    project.commit({"cockpit.toml": None})
    project.git("switch", "-qc", "feature")
    assert "--trunk" in project.cli("init", "--yes", status=2).err
    assert "no branch" in project.cli("init", "--yes", "--trunk", "devlop", status=2).err
    if how == "option":
        project.cli("init", "--yes", "--trunk", "develop")
    else:
        subprocess.run([*COCKPIT, "init"], cwd=project.root, input=b"develop\ny\n", check=True)
    assert trunk(project) == "develop"


def test_reading_the_config_writes_nothing(project):
    shutil.rmtree(project.ws.state_dir, ignore_errors=True)
    ws = Workspace(project.root)
    assert ws.config.agents and not ws.state_dir.exists()


def test_another_thread_gets_the_same_config_and_its_own_ledger(project):
    ledger, config = project.ws.ledger, project.ws.config
    with closing(project.ws.for_another_thread()) as other:
        assert other.config is config and other.ledger is not ledger
    assert project.ws.ledger is ledger and ledger.tasks.where() == []
