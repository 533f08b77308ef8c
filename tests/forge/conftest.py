import shutil

import pytest

from cockpit.forge import probes as remote_probes
from support import github_description
from support.fake_github import HOST, REPOSITORY, Bare, FakeGitHub
from support.project import BUILD, write


@pytest.fixture
def bare(tmp_path):
    return Bare(tmp_path / "remote.git")


@pytest.fixture
def github(bare, monkeypatch):
    if not shutil.which("gh"):
        pytest.skip("gh is not installed")
    fake = FakeGitHub(bare)
    for name, value in fake.env.items():
        monkeypatch.setenv(name, value)
    yield fake
    fake.close()
    if github_description.is_installed():
        github_description.check(fake.exchanges)


@pytest.fixture(params=["the system's gh", "a current gh"])
def either_gh(request, github, monkeypatch):
    """Runs the test with both. Use it where gh itself may make a difference."""
    if request.param == "a current gh":
        if not github_description.is_installed():
            pytest.skip("run `make github-tools`")
        monkeypatch.setenv("PATH", str(github_description.TOOLS / "gh" / "bin"), prepend=":")


@pytest.fixture
def no_github_probes(monkeypatch):
    """They are four calls of gh at the start of most fires, and have tests of their own."""
    monkeypatch.setattr(remote_probes, "_from_github", lambda *args: [])


@pytest.fixture
def connected(make_project, bare):
    """Makes a project whose `origin` is `bare`. Unless it is to be on GitHub, that is a plain path."""

    def make(config, *, on_github=True):
        project = make_project(config)
        url = f"http://{HOST}/{REPOSITORY}.git" if on_github else str(bare.path)
        project.git("remote", "add", "origin", url)
        project.git("config", f"url.{bare.path}.insteadOf", url)
        project.git("push", "-q", "origin", "main")

        def later(seconds=601):
            project.clock.offset += seconds
            project.settle()

        project.later = later
        return project

    return make


@pytest.fixture
def opened(connected, github):
    """A project whose first task has its pull request. Unless it is reviewed there, it is approved."""

    def make(config="", **contract):
        project = connected(f'land = "pr"\n{config}')
        project.script(builder=[BUILD, write("feature.txt", "done, and better\n")])
        project.add_contract(**contract)
        project.build(*[] if "operators" in config else ["--ship"])
        assert list(github.pulls) == [1], project.story()
        return project

    return make
