"""Where GitHub is less tidy than its reference suggests: logs, stray and repeated checks, tokens, renaming, signatures."""

import subprocess

import pytest

from cockpit.forge import pulls
from cockpit.forge.connection import connect
from cockpit.forge.github import ci
from support.fake_github import Answer


def ci_probe(project):
    project.clock.offset += 61
    return next((one.status, one.detail) for one in project.fire("implementer").probes if one.name == "ci")


def test_a_log_with_colours_reaches_the_builder(opened, github, either_gh, no_github_probes):
    project = opened()
    github.check("failure", log="\x1b[31mexpected better\x1b[0m\n##[error]exit 1")
    project.later()
    assert "\nexpected better\n##[error]exit 1" in project.prompts("builder")[1]


def test_only_the_checks_of_a_push_make_the_trunk_red_and_the_repair_gets_their_log(connected, github, bare):
    project = connected('land = "push"')
    github.check(commit=bare.tip)
    github.check("failure", "Dependabot", of=github.workflow_run(bare.tip, "dynamic", "failure", workflow=2))
    github.check("failure", ".github/dependabot.yml", commit=bare.tip, app="dependabot")
    github.check("failure", "build", of=github.workflow_run(bare.tip, "schedule", "failure", workflow=3))
    github.check("failure", "release", of=github.workflow_run(bare.tip, "push", "failure", 4, branch="v1.0"))
    assert ci_probe(project) == ("pass", "on GitHub, the checks pass") and not project.ws.ledger.tasks.where()

    github.check("failure", "circle", commit=bare.tip, app="circleci-checks")
    github.check("failure", commit=bare.tip, log="no module named widget\n##[error]exit 1")
    assert ci_probe(project) == ("fail", "on GitHub, build, circle failed")
    assert "no module named widget" in project.task().text
    ci_probe(project)
    assert len(github.asked("/logs")) == 1


def test_a_scheduled_failure_on_the_trunk_excuses_no_pull_request(opened, github, bare, no_github_probes):
    project = opened()
    github.check("failure", of=github.workflow_run(bare.tip, "schedule", "failure"))
    github.check("failure")
    project.later()
    assert len(project.prompts("builder")) == 2


def test_a_cancelled_run_that_was_superseded_holds_nothing(opened, github, no_github_probes):
    project = opened()
    cancelled = github.workflow_run(github.head(), "pull_request", "cancelled")
    for end, name in [
        ("cancelled", "build"),
        ("cancelled", "test (${{ matrix.os }})"),
        ("failure", "all green"),
    ]:
        github.check(end, name, of=cancelled)
    github.check(name="lint", of=github.workflow_run(github.head(), "pull_request", "success", workflow=2))
    again = github.workflow_run(github.head(), "pull_request", None)
    project.later()
    assert "workflow 1 is pending" in project.cli("gate", "t1", status=1).out

    github.check(of=again)
    again["conclusion"], github.pulls[1]["mergeable_state"] = "success", "unstable"
    project.later()
    assert project.state() == "shipped" and len(project.prompts("builder")) == 1


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (("pull_request", "failure", 1), ("pull_request", "success", 1), "pass"),
        (("pull_request", "success", 1), ("pull_request", "failure", 1), "fail"),
        (("pull_request", "failure", 1), ("pull_request", "success", 2), "fail"),
        (("push", "failure", 1), ("pull_request", "success", 1), "fail"),
        (("push", "cancelled", 1), ("pull_request", "success", 1), "pass"),
        (("push", "cancelled", 1), ("push", "success", 2), "unknown"),
    ],
)
def test_a_check_is_replaced_only_by_one_of_its_own_workflow(connected, github, bare, first, second, status):
    for event, end, workflow in (first, second):
        github.check(end, of=github.workflow_run("1" * 40, event, end, workflow))
    with connect(connected('land = "pr"').ws) as client:
        assert ci.checks(client, "1" * 40).status == status


def test_a_transferred_repository_gets_one_pull_request(connected, github, either_gh, no_github_probes):
    project, github.name = connected('land = "pr"'), "megacorp/gadget"

    def lose_the_answer():
        raise Answer(502, "Server Error")

    github.after("POST /pulls", lose_the_answer)
    project.add_contract()
    project.build("--ship")
    project.later()
    assert list(github.pulls) == [1], project.story()
    github.check()
    project.later()
    assert project.state() == "shipped"


def test_doctor_names_a_move_a_token_that_cannot_read_checks_and_a_wrong_issue(connected, github):
    project = connected('land = "pr"\n[github]\ndigest_issue = 1\noperators = ["olga"]')
    github.name = "acme/gadget"
    said = project.cli("doctor").out
    assert "acme/gadget, as loops-bot" in said and "moved from acme/widget" in said
    assert "✓ digest issue: #1; replies by olga count" in said
    github.forbidden = "check-runs|issues"
    said = project.cli("doctor", status=1).out
    assert "✗ github CI: this login cannot read checks" in said and "classic token" in said
    assert "✗ digest issue: #1" in said


@pytest.mark.parametrize(
    ("rules", "protection"),
    [([{"type": "required_signatures"}], None), ([], {"required_signatures": {"enabled": True}})],
)
def test_an_unsigned_push_waits_where_signatures_are_required(
    connected, github, no_github_probes, rules, protection
):
    project, start = connected('land = "push"'), github.bare.tip
    github.rules, github.protection = rules, protection
    assert "✗ github rules: GitHub requires signed commits" in project.cli("doctor", status=1).out
    project.add_contract()
    project.build("--ship")
    assert "commit.gpgsign" in project.decision("blocker").detail
    assert (project.state(), github.bare.tip) == ("ship-review", start)

    sign_with_a_made_up_key(project)
    assert "github rules" not in project.cli("doctor").out
    project.later()
    assert (project.state(), project.inbox()) == ("shipped", [])
    assert "\ngpgsig " in github.bare.git("cat-file", "commit", "main")


def test_signed_work_is_squashed_since_a_rebase_on_github_drops_the_signature(connected, github):
    project = connected('land = "pr"')
    with connect(project.ws) as client:
        assert pulls.methods(client)[0] == "rebase"
        sign_with_a_made_up_key(project)
        assert pulls.methods(client) == ["squash", "merge", "rebase"]


def sign_with_a_made_up_key(project):
    key = project.root.with_name("signing-key")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in {"gpg.format": "ssh", "user.signingkey": str(key), "commit.gpgsign": "yes"}.items():
        project.git("config", name, value)
