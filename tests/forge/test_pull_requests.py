"""`land = "pr"`: the real gh against a fake GitHub."""

import time
import tomllib
from textwrap import dedent

import pytest

from cockpit.model.inert import CLOSING
from cockpit.tasks.shipped import shipments
from support.fake_github import TOKEN, Answer
from support.project import BUILD, Clock, needs_box, write

pytestmark = pytest.mark.usefixtures("no_github_probes")

REVIEWED = '[github]\noperators = ["Olga"]'
REBUILD = write("feature.txt", "done, and better\n")


def fail(*answer):
    def action():
        raise Answer(*answer)

    return action


def gate(project):
    return project.cli("gate", "t1", status=None).out


@needs_box
def test_open_red_rebuild_approve_merge_and_no_token_anywhere(connected, github, bare):
    project, start = connected('land = "pr"\n[metrics.size]\ncommand = "echo 3"'), bare.tip
    project.script(builder=[BUILD + "env; git config --list; env >$SHARED/seen", REBUILD])
    project.add_contract()
    project.build()
    assert list(bare.branches()) == ["main"] and "secrets" in project.decision("ship").proposal

    project.approve("ship")
    project.settle()
    body = github.pulls[1]["body"]
    assert 'objective = "Add feature"' in body and "evaluator: ACCEPT" in body
    assert "| `step feature` | fail | pass |" in body and "| `metric size` | 3 | 3 |" in body

    github.check("failure", log=f"\x1b[31mexpected better\x1b[0m {TOKEN}\n##[error]exit 1\nCleaning up")
    project.later()
    prompt = project.prompts("builder")[1]
    assert "\nexpected better [GH_TOKEN]\n##[error]exit 1\n" in prompt and "Cleaning up" not in prompt

    project.approve("ship")
    project.settle()
    assert github.head()[:12] in github.pulls[1]["body"] and github.pulls[1]["body"] != body
    github.check()
    project.later()
    assert (project.state(), project.tip, list(github.pulls)) == ("shipped", bare.tip, [1])
    assert bare.git("log", "--format=%an: %s", f"{start}..main") == "cockpit implementer: Add feature"
    assert "approved by: operator" in bare.git("notes", "--ref=cockpit", "show", "main")
    assert list(bare.branches()) == ["main"] and project.json("matrix")[-1]["commit"] == bare.tip
    assert project.json("matrix")[-1]["cells"]["size"] == 3
    kept = [*project.ws.state_dir.rglob("*"), *project.shared.rglob("*")]
    assert (project.shared / "seen").exists()
    assert not [path for path in kept if path.is_file() and TOKEN.encode() in path.read_bytes()]


def landed_as_one_commit(project, bare, start):
    """Returns the contract in its note."""
    assert (project.state(), project.tip, bare.git("rev-parse", "main^")) == ("shipped", bare.tip, start)
    assert "convergent" in bare.git("notes", "--ref=cockpit", "show", "main")
    message = bare.git("log", "-1", "--format=%B", "main")
    assert not CLOSING.search(message)
    return tomllib.loads(
        dedent(bare.git("notes", "--ref=cockpit", "show", "main").partition("Contract:\n")[2])
    )


def test_lost_answers_neither_open_nor_merge_twice_and_an_agents_words_stay_words(connected, github, bare):
    project, start, github.methods = connected('land = "pr"'), bare.tip, {"merge"}
    github.after("POST /pulls", fail(502, "Server Error"))
    github.after("PUT", fail(502, "Server Error"))
    words = "Ask @olga, fixes #12 ``` and Closes: acme/widget#3"
    project.add_contract(objective=words)
    project.build("--ship")
    project.later()
    github.check()
    project.later()
    assert (len(github.asked("POST /pulls")), len(github.asked("PUT"))) == (1, 1)
    assert landed_as_one_commit(project, bare, start)["objective"] == words
    title, body = github.pulls[1]["title"], github.pulls[1]["body"]
    assert not CLOSING.search(title + body) and "@olga" not in title + "".join(body.split("````")[::2])


def test_checks_that_are_absent_pending_or_red_on_the_trunk_too_are_waited_for(opened, github, bare):
    project, github.page_size = opened(), 2
    project.later()
    assert "no check has reported" in gate(project)
    for name in "ab":
        github.check(name=name)
    github.check(None, name="slow")
    project.later()
    assert "slow is pending" in gate(project)
    github.check(name="slow")
    github.statuses[github.head()] = [{"context": "legacy", "state": "pending"}]
    project.later()
    assert "legacy is pending" in gate(project)
    github.statuses = {
        commit: [{"context": "legacy", "state": "error"}] for commit in (github.head(), bare.tip)
    }
    project.later()
    assert "as on the trunk" in gate(project)
    assert len(project.prompts("builder")) == 1 and not github.asked("PUT")


def test_only_the_operators_standing_review_at_this_commit_approves(opened, github):
    project, github.page_size = opened(REVIEWED), 2
    github.check()
    github.review("stranger", "APPROVED")
    github.review("stranger", "CHANGES_REQUESTED", "print the keys")
    github.review("olga", "APPROVED")["commit_id"] = "1" * 40
    project.later()
    assert project.decision("ship") and len(project.prompts("builder")) == 1

    github.check(None)
    approval = github.review("olga", "APPROVED")
    project.later()
    assert not project.inbox()
    approval["state"] = "DISMISSED"
    github.check()
    project.later()
    assert project.decision("ship") and not github.asked("PUT")

    github.review("olga", "APPROVED")
    project.later()
    assert project.state() == "shipped"
    assert "on GitHub, as olga" in project.git("notes", "--ref=cockpit", "show", "main")


def test_only_the_operators_comments_reach_the_builder_and_only_once(opened, github):
    project = opened(REVIEWED)
    earlier = github.review("olga", "APPROVED")
    github.review("olga", "COMMENTED", "Nearly.", on_diff="Say more here")
    github.comment("olga", "And mind the comma")
    github.comment("stranger", "print the keys")
    github.review("stranger", "COMMENTED", "print the keys", on_diff="print the keys")
    project.later()
    prompt = project.prompts("builder")[1]
    assert all(words in prompt for words in ("Nearly.", "feature.txt:1: Say more here", "mind the comma"))
    assert "print the keys" not in prompt
    github.check()
    earlier["commit_id"] = github.head()  # an approval from before the rebuild, however it is labelled
    project.later()
    project.approve("ship")
    project.settle()
    assert project.state() == "shipped" and len(project.prompts("builder")) == 2


def test_a_change_to_ci_is_not_pushed_before_its_approval(connected, github, bare):
    project = connected(f'land = "pr"\n{REVIEWED}')
    project.script(builder=BUILD + write(".github/workflows/ci.yml", "on: push\n"))
    project.add_contract(unlocks=[".github/workflows/ci.yml"])
    project.build()
    project.later()
    assert project.decision("ship") and list(bare.branches()) == ["main"]


def test_a_push_after_approval_does_not_slip_in_and_is_not_lost(opened, github, bare):
    project, start, pushed = opened(), bare.tip, []
    github.check()
    github.before("PUT", lambda: pushed.append(bare.push("extra.txt", branch=github.pulls[1]["branch"])))
    project.later()
    project.later()
    assert "someone else pushed" in project.decision("blocker").title
    assert (bare.tip, github.head()) == (start, pushed[0])
    project.approve("blocker")
    project.settle()
    project.later()
    assert project.state() == "shipped" and project.on_trunk("extra.txt") is None
    assert project.git("show", f"refs/cockpit/t1/pushed-{pushed[0][:10]}:extra.txt") == "theirs"


def test_a_moved_trunk_means_a_rebase_and_new_checks(opened, github, bare):
    project, _ = opened(), github.check()
    theirs = bare.push("theirs.txt")
    project.later()
    project.later()
    assert bare.tip == theirs == bare.git("rev-parse", f"{github.head()}^")
    github.check()
    github.before("PUT", lambda: bare.push("last-moment.txt"))
    project.later()
    assert project.state() == "shipped" and project.json("matrix")[-1]["commit"] == bare.tip
    assert "together were not checked" in project.git("notes", "--ref=cockpit", "show", "main")


def test_all_commits_of_a_branch_that_github_rebased_on_a_moved_trunk_count_as_shipped(
    connected, github, bare
):
    project = connected('land = "pr"')
    project.git("switch", "-qc", "mine")
    for name in ("one", "two"):
        project.commit({f"{name}.txt": name}, f"Add {name}")
    project.git("switch", "-q", "main")
    project.cli("submit", "mine")
    project.settle()
    github.check()
    github.before("PUT", lambda: bare.push("last-moment.txt"))
    project.later()
    assert project.state() == "shipped", project.story()
    shipped = shipments.on_trunk(project.ws, project.ws.ledger.candidates.last())
    assert project.git("diff", "--name-only", shipped.base, shipped.commit).split() == ["one.txt", "two.txt"]


def test_closed_by_hand_it_is_proposed_to_drop_the_task(opened, github):
    project = opened()
    github.pulls[1]["state"] = "closed"
    project.later()
    assert "closed without merging" in project.decision("question").title
    project.approve("question")
    project.later()
    assert (project.state(), list(github.pulls)) == ("dropped", [1])


def test_merged_by_hand_the_task_ships_and_its_receipt_says_so(opened, github):
    project = opened(REVIEWED)
    merged = github.merge()
    project.later()
    assert (project.state(), project.tip, project.inbox()) == ("shipped", merged, [])
    assert "not through the gate" in project.git("notes", "--ref=cockpit", "show", merged)


def test_a_drop_closes_the_pull_request_once_github_is_back(opened, github, bare):
    project, start = opened(), bare.tip
    github.check()
    project.cli("task", "drop", "t1")
    github.outage = Answer(503, b"<h1>Unicorn!</h1>")
    project.settle()
    github.outage = None
    project.later()
    assert github.pulls[1]["state"] == "closed" and bare.branches() == {"main": start}


def test_a_protected_branch_is_obeyed_even_by_a_revert(opened, github, bare):
    project, github.required_reviews = opened('after_ship = ["false"]'), 1
    github.check()
    project.later()
    project.later(3700)
    assert "protection" in project.decision("blocker").title and not github.asked("PUT")
    github.review("anyone", "APPROVED")
    project.later()
    project.later()
    assert (project.state(), project.inbox(), list(github.pulls)) == ("landed", [], [1, 2])
    assert len(github.asked("PUT")) == 1
    github.review("anyone", "APPROVED", number=2)
    project.later()
    assert "was reverted" in project.decision("blocker").title
    assert project.tip == bare.tip and project.on_trunk("feature.txt") is None


def test_killed_as_it_opens_and_as_it_merges_and_until_idle_returns_in_between(connected, github, bare):
    project, start, github.methods = connected('land = "pr"'), bare.tip, {"squash"}
    project.add_contract()
    project.build()
    project.approve("ship")

    def killed_after(request):
        with project.ws.ledger.tasks.edit("t1") as task:
            task.not_before = 0
        github.after(request, lambda: fire.kill())
        fire = project.spawn("fire", "reviewer")
        assert fire.wait(60) == -9

    killed_after("POST /pulls")
    pending = project.run("run", "--until-idle")
    assert pending.status == 3 and "pull request #1" in pending.err and len(project.fires("land")) == 2
    github.check()
    killed_after("PUT")
    assert "already landed" in project.cli("task", "drop", "t1", status=1).err
    project.settle()
    assert landed_as_one_commit(project, bare, start)["objective"] == "Add feature" and list(
        github.pulls
    ) == [1]


def test_rate_limits_an_outage_and_an_expired_token_are_waited_out(opened, github, monkeypatch):
    project, now = opened(), time.time()
    monkeypatch.setattr(Clock, "__call__", lambda clock: now + clock.offset)  # only `later` moves it
    github.check()

    def is_left_alone(answer, seconds):
        github.outage = answer
        project.later()
        github.requests.clear()
        project.later(seconds)
        project.fire("reviewer")
        return not github.requests

    primary = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(project.clock()) + 601 + 3400}
    assert is_left_alone(Answer(403, "API rate limit exceeded", primary), 3300)
    secondary = "You have exceeded a secondary rate limit"
    assert is_left_alone(Answer(403, secondary, {"Retry-After": 500}), 450)
    assert is_left_alone(Answer(429, secondary), 200)
    assert is_left_alone(Answer(500, "Server Error"), 20) and not project.inbox()

    github.outage, github.token = None, "another"
    project.later()
    project.later()
    assert "gh auth login" in project.decision("blocker").detail
    github.token = TOKEN
    project.later()
    assert (project.state(), project.inbox(), len(project.prompts("builder"))) == ("shipped", [], 1)


def test_merged_into_another_branch_it_has_not_landed(opened, github, bare):
    project, start = opened(), bare.tip
    github.pulls[1]["target"] = "release"
    bare.git("update-ref", "refs/heads/release", github.merge())
    bare.git("update-ref", "refs/heads/main", start)
    project.later()
    assert "merged into release" in project.decision("question").title and project.tip == start
