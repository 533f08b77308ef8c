"""Answering on the digest issue: the real gh against a fake GitHub."""

import re
import threading

import pytest

from cockpit.model.results import Proposal
from cockpit.operator.actions import answers
from cockpit.operator.actions.listening import Listener
from cockpit.supervisor import listening
from cockpit.supervisor.supervising import Supervisor
from cockpit.tasks import proposals
from support.fake_github import Answer
from support.project import BUILD, result, wait_for

pytestmark = pytest.mark.usefixtures("no_github_probes")

CONFIG = 'land = "push"\n[github]\ndigest_issue = 1\noperators = ["Olga"]'


class Phone:
    """The digest issue as the operator sees it. cockpit posts under her own login."""

    def __init__(self, project, github):
        self.project, self.github, self.problems = project, github, []
        self._listener = Listener(self.problems.append)
        github.issue("The digest", labels=[])
        github.clock, github.login = project.clock, "olga"

    def turn(self, seconds=30):
        """Returns the comments that cockpit posts in its next turn, without the marks that keep text inert."""
        before = len(self.comments)
        self.project.clock.offset += seconds
        self._listener.listen(self.project.ws)
        return [re.sub(r"[\\\u200b]", "", one["body"]) for one in self.comments[before:]]

    def reply(self, text, seconds=30):
        self.github.comment("olga", text)
        [response] = self.turn(seconds)
        return response

    @property
    def comments(self):
        return self.github.comments.get(1, [])


def go(comment):
    return re.search(r"(?m)^go \w{12}$", comment)[0]


def propose(project, *titles):
    proposals.propose(project.ws, "analyst", [Proposal(title) for title in titles])


@pytest.fixture
def phone(connected, github):
    """One plan waits, and `notice` has said so."""
    phone = Phone(connected(CONFIG), github)
    phone.project.add_contract()
    phone.project.settle()
    [phone.notice] = phone.turn()
    return phone


def test_a_task_ships_on_replies_alone(phone):
    project = phone.project
    assert "1 decision, 1 new" in phone.notice and "Add feature" in phone.notice
    response = phone.reply(f"{go(phone.notice).capitalize()}\r\n\r\nSent from my iPhone")
    assert "t1 will be built" in response and "Nothing waits for you" in response
    project.settle()
    [notice] = phone.turn(120)
    assert "d2 is approved: t1 will land" in phone.reply(re.search(r"approve d2 \w+", notice)[0])
    project.settle()
    assert project.state() == "shipped" and not phone.problems
    assert "on the digest issue, as olga" in project.git("notes", "--ref=cockpit", "show", "main")


def test_a_stale_hash_is_refused_with_the_new_list_from_which_rows_can_be_left_out(phone):
    project = phone.project
    propose(project, "Dark mode", "Light mode")
    response = phone.reply(go(phone.notice))
    assert "Nothing was done: the decisions have changed" in response and len(project.inbox()) == 2
    assert "no row 3" in phone.reply(f"{go(response)} except 3")
    assert "d1: left open" in phone.reply(f"{go(response)} except 1, 2.1")
    assert [task.title for task in project.ws.ledger.tasks.where()] == ["Add feature", "Light mode"]
    assert project.state() == "plan-review"


def test_a_question_is_shown_whole_and_answered_and_a_change_is_rejected(phone):
    project, asked = phone.project, f"{'Some like it one way. ' * 9}Which colour, @boss?"
    project.script(builder=[result(status="escalate", reason=asked, about="taste", proposal="Red"), BUILD])
    project.build()
    [notice] = phone.turn(120)
    assert "Which colour" in notice and "@boss" not in phone.comments[-1]["body"]
    assert "not the hash of d2" in phone.reply("d2 0123456789ab Green")
    assert "d2 is answered" in phone.reply(f"D2 {project.decision('question').hash} Blue, it’s calmer")
    project.settle()
    assert "Blue, it's calmer" in project.prompts("builder")[1]
    assert "built again" in phone.reply(f"reject d3 {project.decision('ship').hash} Too pale")
    assert "Too pale" in project.task().feedback


def test_strangers_edits_and_cockpits_own_comments_approve_nothing(phone, github):
    command = go(phone.notice)
    github.comment("stranger", command)
    github.comment("olga", f"<!-- cockpit says 0123456789abcdef -->\n{command}")  # from another clone
    github.comment("olga", command)["user"] = None
    assert phone.turn() == []

    github.edit(github.comment("olga", "Let me think"), command)  # within the same second
    [response] = phone.turn()
    assert "edited comment never counts" in response

    assert "lacks the hash" in phone.reply("go")
    typo = phone.comments[-2]
    github.edit(typo, command)
    [response] = phone.turn()
    assert "edited comment never counts" in response

    github.edit(phone.comments[0], command)  # cockpit's own notice, with its mark taken off
    assert len(phone.turn()) == 1 and phone.turn() == [] and phone.project.state() == "plan-review"


def test_a_comment_that_github_touched_without_an_edit_counts_once(phone, github):
    comment = github.comment("olga", go(phone.notice))

    def touch():
        phone.project.clock.offset += 1
        comment["updated_at"] = github._now()

    touch()
    assert "will be built" in phone.turn()[0]
    phone.reply("Good night", 3600)
    phone.turn(3600)
    touch()
    assert phone.turn(600) == []


def test_what_was_said_before_cockpit_listened_does_not_count(connected, github):
    phone = Phone(connected(CONFIG), github)
    phone.project.add_contract()
    phone.project.settle()
    github.comment("olga", f"approve d1 {phone.project.decision('plan').hash}")
    assert len(phone.turn()) == 1 and phone.turn() == [] and phone.project.state() == "plan-review"


def test_a_lost_answer_or_a_crash_repeats_neither_the_reply_nor_its_acknowledgement(
    phone, github, monkeypatch
):
    calls = []

    def crash(*args, **more):
        calls.append(args)
        raise KeyboardInterrupt

    def fail():
        raise Answer(502, "Server Error")

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(answers, "answer_digest", crash)
        phone.reply(go(phone.notice))
    [response] = phone.turn()
    assert "cut off" in response and len(calls) == 1 and phone.project.state() == "plan-review"

    github.before("POST /issues", fail)
    github.comment("olga", go(phone.notice))
    assert phone.turn() == [] and phone.project.state() == "ready"
    github.after("POST /issues", fail)
    [response] = phone.turn(120)
    assert "will be built" in response and phone.turn(120) == []
    assert len(phone.problems) == 1 and "502" in phone.problems[0]


def test_waiting_uses_none_of_the_rate_limit_and_writes_nothing(either_gh, phone, github):
    project = phone.project
    phone.turn()
    phone.turn()
    watcher = project.ws.for_another_thread()
    counted, version = github.counted, watcher.ledger.version()
    github.requests.clear()
    assert phone.turn() == phone.turn() == [] and len(github.requests) == 2
    assert (github.counted, watcher.ledger.version(), phone.problems) == (counted, version, [])
    watcher.close()

    project.approve("plan")
    github.requests.clear()
    assert phone.turn(500) == [] and not github.requests
    assert "d1 is already approved" in phone.reply("approve d1 0123456789ab", 101)


def test_a_reply_is_found_beyond_a_full_page(phone, github):
    for _ in range(99):
        github.comment("stranger", "+1")
    assert phone.turn() == phone.turn() == []
    assert "will be built" in phone.reply(go(phone.notice))


def test_an_automatic_reply_is_refused_once_and_not_for_ever(phone, github):
    assert "does not begin with an answer" in phone.reply("I am out of the office.")
    github.comment("olga", "I am out of the office.\n\n> Nothing was done")
    assert phone.turn() == []


def test_what_has_to_be_read_is_listed_without_its_hash(phone):
    project = phone.project
    project.add_contract("other", unlocks=["tests/**"])
    project.settle()
    assert phone.turn() == []  # It is held back for a moment, in case more plans follow.
    [notice] = phone.turn(90)
    project.fire("digest", requested=True)
    project.settle()
    page, risky = phone.comments[-1]["body"], project.inbox()[1]
    assert "Digest of" in page and go(page) == go(notice) and risky.hash not in notice + page
    assert "d2: left open" in phone.reply(go(page))
    assert "will ship" in phone.reply(f"approve d2 {risky.hash} and ship")


def test_on_a_hubs_issue_the_hash_tells_whose_d1_is_meant(phone, make_project):
    member = make_project(name="web")
    phone.project.cli("hub", "add", member.root)
    member.add_contract("other")
    member.settle()
    assert "web d1" in phone.turn(120)[0]
    assert "Nothing was done" in phone.reply("approve d1 0123456789ab")
    phone.reply(f"approve d1 {member.decision('plan').hash}")
    assert (member.state(), phone.project.state()) == ("ready", "plan-review")


def test_the_supervisor_listens_while_paused_and_not_while_stopped(phone, github, monkeypatch):
    project = phone.project
    project.cli("stop")
    github.comment("olga", go(phone.notice))
    github.requests.clear()
    assert phone.turn() == [] and not github.requests
    project.cli("resume")
    project.cli("pause")

    monkeypatch.setattr(listening, "EVERY", 0.05)
    supervisors = []

    def supervise():
        supervisors.append(Supervisor(project.ws.for_another_thread(), print, Listener(print).listen))
        supervisors[0].run(until_idle=False)

    thread = threading.Thread(target=supervise)
    thread.start()
    try:
        wait_for(lambda: project.state() == "ready", timeout=30)
        propose(project, "Dark mode")
        project.clock.offset += 120
        wait_for(lambda: "Dark mode" in phone.comments[-1]["body"], timeout=30)
    finally:
        supervisors[0].interrupt()
        thread.join()


def test_run_until_idle_takes_the_replies_first_and_posts_what_is_new_last(connected, github):
    project = connected(CONFIG)
    project.add_contract()
    assert project.run("run", "--until-idle").status == 3
    decision = project.decision("plan")
    assert decision.hash in github.comments[1][-1]["body"]
    github.comment("olga", f"approve d1 {decision.hash} ship")
    assert project.run("run", "--until-idle").status == 0 and project.state() == "shipped"


def test_without_operators_nothing_is_read_or_posted(connected, github):
    phone = Phone(connected('land = "push"\n[github]\ndigest_issue = 1'), github)
    propose(phone.project, "Dark mode")
    assert phone.turn() == [] and not github.requests
