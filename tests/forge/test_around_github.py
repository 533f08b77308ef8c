"""Issues, the digest's comment, the probes and `doctor`."""

import threading

import pytest

from cockpit.forge import digest_comment
from cockpit.forge.github import mergeability
from cockpit.forge.github.address import parse
from cockpit.forge.github.replies import CheckRun
from cockpit.loops.probes import commands
from support.fake_github import Answer


def probed(project):
    project.clock.offset += 61
    return {probe.name: (probe.status, probe.detail) for probe in project.fire("reviewer").probes}


def test_a_labelled_issue_becomes_one_task_and_closes_when_it_ships(connected, github, no_github_probes):
    project = connected('land = "pr"\n[github]\nlabel = "for cockpit"\noperators = ["olga"]')
    github.page_size, label = 1, ["for cockpit"]
    github.issue("Not for it", labels=[])
    github.issue("A pull request", labels=label, pull_request={"url": ""})
    wanted = github.issue("Add the feature\x1b[2J", "Soon, please", label)
    project.settle()
    project.later()
    [task] = project.ws.ledger.tasks.where()
    assert task.origin == "issue" and task.title.startswith("Add the feature") and "\x1b" not in task.text
    assert "Soon, please" in project.prompts("planner")[0]
    project.build()
    assert project.decision("ship") and not github.pulls  # a stranger's wish does not reach CI unread
    project.approve("ship")
    project.settle()
    assert f"#{wanted}" in github.pulls[4]["body"] and github.issues[wanted]["state"] == "open"
    github.check()
    project.later()
    project.later()
    assert github.issues[wanted]["state"] == "closed" and len(github.asked("PATCH /issues")) == 1


def test_an_issue_that_is_closed_before_it_is_planned_is_dropped(connected, github, no_github_probes):
    project = connected('land = "push"\n[github]\nlabel = "cockpit"')
    number = github.issue("Never mind")
    project.fire("reviewer")
    github.issues[number]["state"] = "closed"
    project.later()
    assert project.state() == "dropped" and not project.prompts("planner")


def test_the_digest_is_one_comment_even_if_an_answer_is_lost(connected, github, no_github_probes):
    project = connected('land = "push"\n[github]\ndigest_issue = 1')

    def lose_the_answer():
        raise Answer(502, "Server Error")

    github.after("POST", lose_the_answer)
    digest_comment.PAGE.set(project.ws.ledger, "# Monday")
    project.settle()
    project.later()
    digest_comment.PAGE.set(project.ws.ledger, "# Tuesday\n@olga <img src=x>")
    project.settle()
    [comment] = github.comments[1]
    assert "Tuesday" in comment["body"] and "@olga" not in comment["body"] and "<img" not in comment["body"]
    github.requests.clear()
    project.later()
    assert not github.requests


def test_the_probes_ask_github_and_red_ci_yields_one_repair(connected, github, bare):
    project, deployed = connected('land = "pr"'), bare.tip
    bare.push("theirs.txt")
    github.deployments = [(deployed, "success"), (bare.tip, "failure")]
    github.pulls = {n: {"branch": "main", "target": "main", "state": "open"} for n in range(1, 7)}
    github.check("failure", commit=bare.tip)
    found = probed(project)
    assert found["trunk_sync"][0] == "pass" and project.tip == bare.tip
    assert found["ci"] == ("fail", "on GitHub, build failed")
    assert found["review_backlog"] == ("fail", "6 pull requests open")
    assert found["deploy_lag"] == ("fail", "1 commit not deployed")
    project.fire("implementer")
    project.fire("implementer")
    assert [task.origin for task in project.ws.ledger.tasks.where()] == ["repair"]


def test_when_github_hangs_the_probes_are_unknown(connected, github, monkeypatch):
    project, release = connected('land = "pr"'), threading.Event()
    monkeypatch.setattr(commands, "REMOTE_TIMEOUT", 0.2)
    github.meet = lambda line: release.wait()
    fire = project.fire("reviewer")
    release.set()
    unknown = {probe.name for probe in fire.probes if "did not answer" in probe.detail}
    assert unknown >= {"ci", "review_backlog", "deploy_lag"} and fire.verdict == "explicitly-neutral"


def test_the_probes_ask_side_by_side(connected, github):
    project, all_three = connected('land = "pr"'), threading.Barrier(3, timeout=commands.REMOTE_TIMEOUT)
    github.meet = lambda line: line.endswith(("/status", "/actions/runs")) or all_three.wait()
    github.check(commit=github.bare.tip)
    found = probed(project)
    assert (found["ci"][0], found["review_backlog"]) == ("pass", ("pass", "0 pull requests open"))


def test_unpushed_commits_on_the_trunk_never_ride_along_in_a_pull_request(
    connected, github, no_github_probes
):
    project = connected('land = "pr"')
    project.commit({"private.txt": "not yet\n"})
    project.add_contract()
    project.build("--ship")
    assert "git push origin main" in project.decision("blocker").detail and not github.pulls


def test_doctor_tries_the_remote_the_login_and_the_targets_and_changes_nothing(
    connected, github, monkeypatch
):
    project = connected('land = "pr"\nnotify = ["bell", "$HOOK", "nonesuch://made-up-secret-51", "destkop"]')
    said = project.cli("doctor", status=1).out
    assert "✓ remote: main is level" in said and "✓ github: acme/widget, as loops-bot" in said
    assert "✓ notify bell" in said and "✗ notify $HOOK: $HOOK is not set" in said
    assert "✗ notify nonesuch://…" in said and "made-up-secret" not in said and 'none of "desktop"' in said
    assert all(line.startswith("GET") for line in github.requests) and list(github.bare.branches()) == [
        "main"
    ]

    monkeypatch.delenv("GH_TOKEN")
    monkeypatch.delenv("GH_HOST")
    assert "✗ github: gh is not logged in; run `gh auth login" in project.cli("doctor", status=1).out
    project.git("remote", "remove", "origin")
    said = project.cli("doctor", status=1).out
    assert "git remote add" in said and 'set `repository = "owner/name"`' in said


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://github.com/acme/widget.js.git", ("github.com", "acme/widget.js")),
        ("https://x:token@github.com/acme/widget/", ("github.com", "acme/widget")),
        ("git@github.com:acme/widget.git", ("github.com", "acme/widget")),
        ("git@github.com-work:acme/widget", ("github.com", "acme/widget")),
        ("ssh://git@ssh.github.com:443/acme/widget.git", ("github.com", "acme/widget")),
        ("git@git.example.com:acme/widget.git", ("git.example.com", "acme/widget")),
        ("srv/acme/widget.git", None),
        ("file:///acme/widget.git", None),
    ],
)
def test_the_repository_is_read_from_the_remotes_url(url, found):
    assert parse(url) == found


@pytest.mark.parametrize(
    ("conclusions", "status"),
    [
        (["success", "skipped", "neutral"], "pass"),
        (["skipped"], "unknown"),
        (["success", "cancelled"], "unknown"),
        (["success", "action_required"], "unknown"),
        ([None, "timed_out"], "fail"),
    ],
)
def test_green_takes_a_success_and_nothing_unfinished(conclusions, status):
    assert mergeability.judge([CheckRun(1, "ci", "completed", end) for end in conclusions]).status == status
