"""The service files, staying awake, and shell completion."""

import os
import plistlib
import re
import shutil
import subprocess
import sys

import psutil
import pytest

from cockpit.supervisor import awake
from support.project import COCKPIT, wait_for, write

ODD = '100%h my "odd" $HOME\'s repo'


@pytest.fixture
def odd(make_project):
    return make_project("[box]\nenabled = false", name=ODD)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit_and_reads_an_odd_path_rightly(
    odd, scratch_home, tmp_path_factory, monkeypatch
):
    runtime = tmp_path_factory.mktemp("r")  # short, since the machine's own units name sockets in it
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key-51")
    said = odd.cli("service", "--for", "systemd").out
    [unit] = (scratch_home / ".config/systemd/user").iterdir()
    assert f"enable --now {unit.name}" in said and "made-up-key" not in unit.read_text()
    assert "KillMode=mixed" in unit.read_text()

    def verify(**more):
        env = {**os.environ, "XDG_RUNTIME_DIR": str(runtime), **more}
        return subprocess.run(
            ["systemd-analyze", "--user", "verify", unit], env=env, capture_output=True, text=True
        )

    done = verify()
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
    [read] = re.findall(r"Command Line: (.*)", verify(SYSTEMD_LOG_LEVEL="debug").stdout)
    assert read.endswith(r"""/100%h my \"odd\" \$\$HOME's repo" run""")  # $$ becomes $ when it starts

    odd.cli("service", "--for", "systemd", "--remove")
    assert not unit.exists()
    assert "`cockpit service` writes it" in odd.cli("service", "--for", "systemd", "--remove", status=1).err


def test_the_launchd_agent_gets_its_keys_from_the_file_and_saves_work_when_stopped(odd, scratch_home):
    agent = plistlib.loads(odd.cli("service", "--for", "launchd", "--print").out.encode())
    assert not (scratch_home / "Library").exists()
    (scratch_home / ".config/cockpit").mkdir(parents=True)
    (scratch_home / ".config/cockpit/environment").write_text("HOOK='json://127.0.0.1/a?b&c'\n")
    odd.script(builder=write("feature.txt", "half") + 'touch "$SHARED/building"; sleep 600')
    odd.add_contract()
    odd.settle()
    odd.approve("plan")
    env = {"HOME": str(scratch_home), **agent["EnvironmentVariables"]}
    with subprocess.Popen(agent["ProgramArguments"], env=env, cwd="/", stdout=subprocess.DEVNULL) as service:
        try:
            wait_for((odd.shared / "building").exists)
            assert psutil.Process(service.pid).environ()["HOOK"] == "json://127.0.0.1/a?b&c"
        finally:
            service.terminate()
    assert service.returncode == 0 and odd.git("show", "refs/cockpit/t1/work:feature.txt") == "half"


@pytest.fixture
def inhibitor(tmp_path, monkeypatch):
    """Stands in for the system's, and like it runs its last argument. Returns the file that gets its pid."""
    for program in ("systemd-inhibit", "caffeinate"):
        script = f'#!/bin/sh\nfor last; do :; done\necho $$ >{tmp_path}/pid\nexec "$last"\n'
        (tmp_path / program).write_text(script)
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(awake, "SYSTEMD", "/")
    return tmp_path / "pid"


def holds(inhibitor):
    try:
        return psutil.Process(int(inhibitor.read_text())).status() != psutil.STATUS_ZOMBIE
    except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
        return False


def test_the_machine_is_kept_awake_for_a_fire_and_no_longer(make_project, inhibitor):
    seen = f"until [ -s {inhibitor} ]; do sleep 0.02; done; kill -0 $(cat {inhibitor})"
    probes = {"awake": {"command": seen, "timeout": "90s"}}
    assert (
        make_project({"box": {"enabled": False}, "probes": probes}).fire("reviewer").probes[-1].status
        == "pass"
    )
    assert not holds(inhibitor)


def test_staying_awake_ends_with_a_fire_that_is_killed(inhibitor):
    code = "from cockpit.supervisor import awake\nawake.SYSTEMD = '/'\nwith awake.kept_awake('why'): input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as fire:
        wait_for(lambda: holds(inhibitor))
        fire.kill()
    wait_for(lambda: not holds(inhibitor), "the inhibitor to end")


def test_without_the_program_nothing_is_said(monkeypatch, tmp_path, capfd):
    monkeypatch.setattr(awake, "SYSTEMD", "/")
    monkeypatch.setenv("PATH", str(tmp_path))
    with awake.kept_awake("why"):
        print("worked")
    assert capfd.readouterr() == ("worked\n", "")


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_completes_commands_outside_any_repository(tmp_path):
    script = subprocess.run(
        [*COCKPIT, "completion", "bash"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    typing = 'COMP_WORDS=(cockpit task dr); COMP_CWORD=2; _cockpit_completion cockpit; echo "${COMPREPLY[@]}"'
    done = subprocess.run(["bash", "-c", f"{script}\n{typing}"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "drop\n"
