"""The profile is read here as Seatbelt is documented to read it; no test runs it. The proof runs for real."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from cockpit.box import seatbelt
from cockpit.box.local import LocalBox
from cockpit.box.network.network import Network
from cockpit.box.policy import Policy
from cockpit.model.errors import Unavailable
from cockpit.model.hosts import Host
from cockpit.rules.reach import Reach
from cockpit.workspace.worktrees import git_view
from cockpit.workspace.worktrees.box_proof import prove
from support.agent_rig import rigged

RULE = re.compile(r'\((allow|deny) (file-\S+?)(?: \((subpath|literal) "((?:[^"\\]|\\.)*)"\))?\)')


def allows(profile: str, operation: str, path: Path) -> bool:
    verdict = "allow"
    for action, named, how, quoted in (
        found.groups() for found in map(RULE.fullmatch, profile.splitlines()) if found
    ):
        place = Path(re.sub(r"\\(.)", r"\1", quoted or "/"))
        if operation.startswith(named.rstrip("*")) and (
            path == place if how == "literal" else path.is_relative_to(place)
        ):
            verdict = action
    return verdict == "allow"


@pytest.fixture
def folder(tmp_path):
    if shutil.which("bwrap") is None:
        pytest.skip("bubblewrap is not installed")
    return tmp_path.resolve()


def test_the_profile_grants_what_the_policy_grants(folder):
    with rigged(folder) as rig:
        policy, ws, tree = rig.tree.policy, rig.ws, rig.tree
        profile = seatbelt.profile(policy, None)
    expected = {
        tree.path / "a.txt": "rw",
        tree.tmp / "result.json": "rw",
        tree.path / ".git": "r",
        tree.inputs / "nudges.txt": "r",
        ws.git_dir / "refs/heads/main": "r",
        Path("/usr/bin/git"): "r",
        ws.root / "a.txt": "",
        ws.state_dir / "ledger.db": "",
        ws.git_dir / "hooks/pre-commit": "",
        tree.folder.parent / "another/file": "",
        rig.home / ".ssh/id_ed25519": "",
        Path("/Users/someone/notes"): "",
        Path("/srv/other/.env"): "",
        tree.folder / "home/.m2/settings.xml": "rw",
    }
    found = {
        path: "".join(kind[0] for kind in ("read", "write") if allows(profile, f"file-{kind}-data", path))
        for path in expected
    }
    assert found == expected
    assert allows(profile, "file-read-metadata", rig.home) and not allows(profile, "file-read-data", rig.home)
    assert not allows(profile, "file-write-unlink", tree.path)
    assert allows(profile, "file-write-unlink", tree.path / "a.txt")


def test_paths_are_quoted_and_named_as_the_kernel_names_them(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    odd = 'a") (allow file-write*) ("\\'
    profile = seatbelt.profile(Policy(tmp_path, {}).with_access("write", [tmp_path / "link" / odd]), None)
    assert allows(profile, "file-write-data", tmp_path.resolve() / "real" / odd / "file")
    assert not allows(profile, "file-write-data", tmp_path.resolve() / "real" / "other")
    for line in profile.splitlines():
        bare = re.sub(r'"(?:[^"\\]|\\.)*"', "", line)
        assert bare.count("(") == bare.count(")") and "file-write*) (" not in bare


def test_on_macos_nothing_starts_without_the_profile(tmp_path, monkeypatch):
    policy = Policy(tmp_path, {})
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr(seatbelt, "PROGRAM", str(tmp_path / "sandbox-exec"))
    with pytest.raises(Unavailable, match="no box"):
        LocalBox(policy.folder, Network(None)).run(policy, ["true"], 30)
    (tmp_path / "sandbox-exec").write_text('#!/bin/sh\nprintf %s "$2" > profile; shift 2; exec "$@"\n')
    (tmp_path / "sandbox-exec").chmod(0o755)
    assert (
        LocalBox(policy.folder, Network(None)).run(policy, ["/bin/echo", "inside"], 30).stdout == "inside\n"
    )
    assert (tmp_path / "profile").read_text() == seatbelt.profile(policy, None)


def test_the_proof_passes_and_leaves_nothing(folder):
    with rigged(folder) as rig:
        assert prove(rig.ws).status == "pass"
        assert not list(folder.rglob(".cockpit-proof-*"))


@pytest.mark.parametrize(
    ("opened", "fault"),
    [
        ('write = ["."]', "write the checkout"),
        ('write = [".git/refs"]', "write the git refs"),
        ('write = [".git/cockpit"]', "write the state folder"),
        ('read = ["~"]', "read the home folder"),
    ],
)
def test_the_proof_finds_a_hole(folder, opened, fault):
    with rigged(folder, f"[box]\n{opened}\n") as rig:
        result = prove(rig.ws)
        assert result.status == "fail" and fault in result.detail
        assert not list(folder.rglob(".cockpit-proof-*"))


def test_a_box_that_is_off_proves_nothing(folder):
    with rigged(folder, "[box]\nenabled = false\n") as rig:
        assert prove(rig.ws).status == "unknown"


def test_without_stand_ins_a_credential_in_the_git_config_fails_the_proof(folder, monkeypatch):
    with rigged(folder) as rig:
        url = "https://me:made-up-password@example.invalid/repo"
        subprocess.run(["git", "-C", rig.ws.root, "remote", "add", "origin", url], check=True)
        assert prove(rig.ws).status == "pass"
        real = git_view.read_only
        monkeypatch.setattr(git_view, "read_only", lambda *args: replace(real(*args), stand_ins={}))
        result = prove(rig.ws)
    assert result.status == "fail" and "git remote set-url" in result.detail
    assert "made-up-password" not in result.detail


def test_a_closed_network_keeps_only_the_ports_of_localhost_that_were_free_or_are_allowed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr(seatbelt, "listening_ports", lambda: {3000, 5432})
    network = Network(Reach((Host("localhost", 5432),)))
    lines = seatbelt.profile(Policy(tmp_path, {}), network.closed_ports()).splitlines()
    assert [line for line in lines if "remote ip" in line or "mDNS" in line] == [
        '(deny network-outbound (remote ip "*:*"))',
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny network-outbound (remote ip "localhost:53"))',
        '(deny network-outbound (remote ip "localhost:3000"))',
    ]


def test_the_proof_finds_a_network_that_is_not_closed(folder, monkeypatch):
    monkeypatch.setattr(Network, "joining", lambda _: [])
    with rigged(folder) as rig:
        assert "reach a server on this machine" in prove(rig.ws).detail
