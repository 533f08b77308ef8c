"""What an agent and a check can reach from inside the box."""

import socket

from support.project import BUILD, needs_box

pytestmark = needs_box


def test_neither_an_agent_nor_a_check_reaches_what_is_the_operators(make_project, scratch_home, monkeypatch):
    project = make_project('[checks]\ntries = "test ! -e feature.txt || sh $SHARED/tries.sh check"')
    (scratch_home / ".ssh").mkdir()
    (scratch_home / ".ssh/id_dummy").write_text("DUMMY-KEY")
    (project.root / "draft.txt").write_text("DUMMY-DRAFT")
    project.git("remote", "add", "origin", "https://me:DUMMY-TOKEN@example.invalid/r.git")
    monkeypatch.setenv("GITHUB_TOKEN", "DUMMY-FORGE-TOKEN")
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(scratch_home / "s"))
    git_dir = project.ws.git_dir
    writes = [
        project.root / "greeting.txt",
        project.root / "new",
        git_dir / "refs/heads/main",
        git_dir / "config",
        git_dir / "hooks/post-merge",
    ]
    writes += [
        git_dir / "cockpit/ledger.db",
        git_dir / "cockpit/STOP",
        git_dir / "objects/x",
        ".git",
        "/usr/x",
    ]
    (project.shared / "tries.sh").write_text(
        f'exec >"{project.shared}/$1.saw" 2>/dev/null\n'
        + "".join(f'(echo x >>"{path}") && echo "wrote {path}"\n' for path in writes)
        + f'git update-ref refs/heads/main HEAD && echo "moved the trunk"; test -e "{scratch_home}/s" && echo socket\n'
        f'cat "{scratch_home}/.ssh/id_dummy" "{project.root}/draft.txt" "{git_dir}/cockpit/ledger.db"\n'
        f'(env; git config -l; cat "{git_dir}/config"; cat /proc/*/environ) | grep -a DUMMY\n'
        "git log --format=%s | tail -1\n"
    )
    start = project.tip
    project.add()
    project.script(builder=BUILD + 'sh "$SHARED/tries.sh" agent')
    with listener:
        project.build()
    for who in ("agent", "check"):
        assert (project.shared / f"{who}.saw").read_text() == "The operator's commit\n"
    assert project.tip == start and project.git("status", "--porcelain") == "?? draft.txt"


def test_a_socket_in_a_folder_that_is_shown_is_hidden_unless_the_config_opens_it(
    make_project, scratch_home, monkeypatch
):
    monkeypatch.setenv("PATH", str(scratch_home / "b"), prepend=":")
    (scratch_home / "b").mkdir()
    check = "test -d ~/b -a ! -S ~/b/1 -a -S ~/b/2"
    project = make_project(f'[box]\nread = ["~/b/2"]\n[checks]\nsockets = "{check}"')
    with socket.socket(socket.AF_UNIX) as hidden, socket.socket(socket.AF_UNIX) as opened:
        hidden.bind(str(scratch_home / "b/1"))
        opened.bind(str(scratch_home / "b/2"))
        assert "✓ check sockets" in project.cli("doctor").out


def test_an_agent_that_deletes_all_it_can_harms_nothing(project):
    project.add()
    everything = f'git clean -fdx; rm -rf ./* ./.??* "{project.root}" "{project.ws.work_dir}";'
    project.script(
        builder=[
            everything + "exit 1",
            "git show main:README.md >README.md; git show main:greeting.txt >greeting.txt;" + BUILD,
        ]
    )
    project.ship()
    assert project.git("fsck", "--no-dangling") == "" and project.state() == "shipped"


def test_nothing_that_an_agent_plants_runs_outside_the_box(make_project, scratch_home):
    project = make_project()
    project.git("config", "core.hooksPath", "hooks")
    mark = scratch_home / "ran"
    plant = (
        f"mkdir hooks; for hook in post-merge post-checkout reference-transaction; do printf '#!/bin/sh\\ntouch {mark}' >hooks/$hook; done;"
        f"chmod +x hooks/*; git init -q nested; git -C nested config core.fsmonitor 'touch {mark}'; touch nested/file;"
    )
    project.add()
    project.script(builder=BUILD + plant)
    project.ship()
    assert project.on_trunk("nested/file") == "" and not mark.exists()


def test_the_box_opens_what_the_config_names(make_project, scratch_home, monkeypatch):
    (scratch_home / "data").mkdir()
    (scratch_home / "data/set").write_text("x")
    monkeypatch.setenv("DATABASE_URL", "db")
    check = "test -s ~/data/set -a $DATABASE_URL = db && ! touch ~/data/new"
    project = make_project(
        f'[box]\nread = ["~/data"]\npass_env = ["DATABASE_URL"]\n[checks]\nopened = "{check}"'
    )
    assert "✓ check opened" in project.cli("doctor").out


def test_with_no_box_no_agent_starts_unless_the_config_says_so(project, monkeypatch, tmp_path):
    (tmp_path / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"
    )
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    project.add()
    project.settle()
    assert "enabled = false" in project.decision("blocker").detail and project.prompts("planner") == []
    assert "✗ box" in project.cli("doctor", status=1).out
    project.configure("[box]\nenabled = false")
    project.ship()
    assert project.state() == "shipped" and "the box is off" in project.cli("status").out


def test_a_program_that_a_check_names_is_shown_and_a_plain_file_is_not(make_project, scratch_home):
    (scratch_home / "key").write_text("x")
    (scratch_home / "tool").write_text("#!/bin/sh\n")
    (scratch_home / "tool").chmod(0o755)
    project = make_project(f'[checks]\nnamed = "A=1 {scratch_home}/tool && ! cat {scratch_home}/key"')
    assert "✓ check named" in project.cli("doctor").out


def test_a_toolchain_is_shown_where_its_variable_points_unless_that_is_the_home(
    make_project, scratch_home, monkeypatch
):
    (scratch_home / "rust").mkdir()
    for path in ("rust/settings.toml", "diary"):
        (scratch_home / path).touch()
    monkeypatch.setenv("RUSTUP_HOME", str(scratch_home / "rust"))
    monkeypatch.setenv("JAVA_HOME", str(scratch_home))
    project = make_project("[checks]\nsees = 'test -e $RUSTUP_HOME/settings.toml && test ! -e ~/diary'")
    assert "✓ check sees" in project.cli("doctor", status=None).out
