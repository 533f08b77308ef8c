import shutil

import pytest

from cockpit.forge import probes as remote_probes
from support.fake_github import HOST, REPOSITORY, Bare, FakeGitHub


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
