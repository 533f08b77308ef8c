"""`land = "pr"` on a branch that has a merge queue."""

import pytest

from support.fake_github import Answer

pytestmark = pytest.mark.usefixtures("no_github_probes")


@pytest.fixture
def queued(opened, github):
    def make(config=""):
        project, github.has_queue = opened(config), True
        github.check()
        project.later()
        assert (github.queue, project.state()) == ([1], "landed"), project.story()
        return project

    return make


def times_queued(github):
    return sum("enqueuePullRequest" in one.fields.get("query", "") for one in github.exchanges)


def test_it_is_queued_once_and_ships_when_the_queue_has_merged_it(queued, github, bare):
    project = queued()
    project.later()
    assert project.state() == "landed" and "merge queue" in project.task().delay
    bare.push("ahead-in-the-queue.txt")
    github.before("POST /graphql", lambda: github.leave_queue("merged"))  # just after REST has called it open
    project.later()
    project.later()
    assert (project.state(), project.tip, project.inbox()) == ("shipped", bare.tip, [])
    assert times_queued(github) == 1 and not github.asked("PUT")
    assert "not through the gate" not in project.git("notes", "--ref=cockpit", "show", "main")


def test_a_busy_trunk_does_not_start_ci_again(opened, github, bare):
    project, github.has_queue, head = opened(), True, github.head()
    theirs = bare.push("one.txt")
    project.later()
    assert project.ws.ledger.candidates.get(project.task().candidate).parent == theirs
    github.check()
    bare.push("two.txt")
    project.later()
    assert (github.queue, github.head()) == ([1], head)


def test_a_head_that_failed_with_the_trunk_is_pushed_again_once_that_has_moved(opened, github, bare):
    project, github.has_queue = opened(), True
    github.check("failure")
    github.check("failure", commit=bare.tip)
    project.later()
    mended = bare.push("mended.txt")
    project.later()
    assert bare.git("rev-parse", f"{github.head()}^") == mended and len(project.prompts("builder")) == 1


def test_a_check_that_fails_in_the_queue_goes_to_the_builder(queued, github):
    project = queued()
    github.check("failure", "slow suite", github.leave_queue("failed_checks"), log="expected better")
    project.later()
    assert "in the merge queue, slow suite failed" in project.prompts("builder")[1]
    assert "expected better" in project.prompts("builder")[1]
    github.check()
    project.later()
    project.later()
    assert github.queue == [1] and project.state() == "landed", project.story()


def test_thrown_out_for_a_conflict_it_is_rebuilt_unasked(queued, github, bare):
    project = queued()
    github.leave_queue("merge_conflict")
    bare.push("feature.txt")
    github.pulls[1]["mergeable_state"] = "dirty"
    project.later()
    assert len(project.prompts("builder")) == 2, project.story()


def test_taken_out_by_hand_it_goes_back_only_if_the_operator_says_so(queued, github):
    project = queued()
    github.leave_queue("manual")
    project.later()
    project.later()
    assert "left the merge queue (manual)" in project.decision("blocker").title and not github.queue
    project.approve("blocker")
    project.later()
    assert github.queue == [1] and project.state() == "landed"


def test_a_missing_review_a_refusal_and_a_lost_answer_are_waited_out(either_gh, opened, github):
    project, github.has_queue, github.required_reviews = opened(), True, 1
    github.check()
    project.later()
    assert "protection" in project.task().delay and not times_queued(github)

    def before_it_is_queued(action):
        github.after("POST /graphql", lambda: github.before("POST /graphql", action))

    def queue_it_and_fail():
        github.queue.append(1)
        raise Answer(502, "Server Error")

    review = github.review("anyone", "APPROVED")
    before_it_is_queued(lambda: review.update(state="DISMISSED"))
    project.later()
    assert project.state() == "ship-review" and "approving review is required" in project.task().delay

    github.review("anyone", "APPROVED")
    github.after("GET /actions/runs", lambda: github.before("POST /graphql", queue_it_and_fail))
    project.later()
    project.later()
    assert (project.state(), github.queue, times_queued(github)) == ("landed", [1], 1)


def test_graphqls_rate_limit_is_kept(opened, github):
    project = opened()

    def limited():
        errors = [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]
        reset = int(project.clock()) + 2000
        raise Answer(200, {"errors": errors}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset})

    github.before("POST /graphql", limited)
    project.later()
    github.requests.clear()
    project.later()
    assert "rate limit" in project.task().delay and not github.requests


def test_a_revert_goes_through_the_queue_too(queued, github, bare):
    project = queued('after_ship = ["false"]')
    github.leave_queue("merged")
    project.later()
    head = github.head(2)
    bare.push("theirs.txt")
    project.later()
    assert (github.queue, github.head(2)) == ([2], head)
    github.leave_queue("merged", number=2)
    project.later()
    assert "was reverted" in project.decision("blocker").title and project.on_trunk("feature.txt") is None
