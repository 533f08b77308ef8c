"""Yes is approve and no is reject, and the two never do the same."""

import pytest

from cockpit.forge import waits
from cockpit.model.effects import RemoveFolder
from cockpit.model.records import Decision
from cockpit.model.results import Proposal
from cockpit.tasks import controls, decisions, proposals
from cockpit.tasks.budget import stalls
from support.project import ACCEPT, BUILD, reject, result, write

NOTHING_TO_DO = result(status="neutral", reason="it works already")
YES, NO = ["approve", "yes"], ["reject", "no"]


def say(project, word, status=0):
    (asked,) = project.inbox()
    if word == "approve":
        return project.cli("approve", asked.id, "--hash", asked.hash, status=status)
    if word == "reject":
        return project.cli("reject", asked.id, "--why", "no, keep it", status=status)
    return project.cli("answer", asked.id, word, status=status)


@pytest.mark.parametrize("word", [*YES, "Yes, drop it.", "yes, I did it by hand"])
def test_yes_drops_a_task_that_is_proposed_for_dropping(project, word):
    project.add_contract()
    project.script(builder=[NOTHING_TO_DO, BUILD])
    project.build("--ship")
    say(project, word)
    project.settle()
    assert project.state() == "dropped" and project.on_trunk("feature.txt") is None


@pytest.mark.parametrize("word", [*NO, "don't drop it", "keep it"])
def test_no_keeps_it_and_the_builder_hears_why(project, word):
    project.add_contract()
    project.script(builder=[NOTHING_TO_DO, BUILD])
    project.build("--ship")
    assert "is kept" in project.cli("inbox", project.decision("question").id).out
    say(project, "yes, but keep the tests", status=2)
    say(project, word)
    project.settle()
    assert project.on_trunk("feature.txt") == "done\n"
    assert f"Answered: {word.replace('reject', 'no, keep it')}" in project.prompts("builder")[1]


def test_a_kept_task_is_planned_again(project):
    project.add()
    project.script(builder=NOTHING_TO_DO)
    project.build()
    say(project, "reject")
    project.settle()
    assert project.decision("plan") and "no, keep it" in project.prompts("planner")[1]


@pytest.mark.parametrize("why", ["done by hand", "unfit", "the builder insists"])
def test_a_kept_contract_does_not_come_back_with_the_same_question(project, why):
    project.add_contract()
    project.script(builder=NOTHING_TO_DO)
    if why != "unfit":
        project.settle()
        project.approve("plan")
    if why != "the builder insists":
        project.commit({"feature.txt": "done\n"})
    project.settle()
    say(project, "reject")
    project.settle()
    assert project.state() == "parked" and project.inbox() == []
    edited = project.shared / "edited.toml"
    edited.write_text((project.shared / "feature.toml").read_text().replace("feature.txt", "other.txt"))
    project.cli("task", "edit", "t1", "--file", edited)
    project.settle()
    assert project.decision("plan")


@pytest.mark.parametrize("word", [*YES, *NO])
def test_a_refused_branch_is_dropped_or_kept_and_lands_in_neither_case(project, word):
    project.git("switch", "-qc", "mine")
    project.commit({"mine.txt": "mine\n"})
    project.git("switch", "-q", "main")
    project.cli("submit", "mine")
    project.script(evaluator=[reject(), ACCEPT])
    project.settle()
    say(project, word)
    project.settle()
    assert project.state() == ("dropped" if word in YES else "parked")
    assert project.inbox() == [] and project.on_trunk("mine.txt") is None


@pytest.mark.parametrize("word", NO)
def test_no_to_a_spread_refuses_the_files_and_not_the_task(project, word):
    project.add_contract()
    project.script(builder=[BUILD, write("more.txt", "x"), "rm more.txt"], evaluator=[reject(), ACCEPT])
    project.build("--ship")
    say(project, word)
    project.settle()
    assert project.on_trunk("feature.txt") == "done\n" and project.on_trunk("more.txt") is None


@pytest.mark.parametrize("word", ["yes", "reject"])
def test_no_to_a_strike_lets_the_step_stand(project, word):
    project.add_contract()
    project.script(
        builder=[BUILD, result(contest="twice", reason="nobody asked"), "echo done >>feature.txt"],
        evaluator=[reject(steps=[{"name": "twice", "command": "test $(wc -l <feature.txt) = 2"}]), ACCEPT],
    )
    project.build("--ship")
    say(project, word)
    project.settle()
    assert project.state() == "shipped" and bool(project.task().ratchet) == (word == "reject")


@pytest.mark.parametrize("word", ["yes", "no", "No, drop it."])
def test_yes_goes_on_without_a_dropped_task_and_no_does_not(project, word):
    project.add("First")
    project.add("Second", "--after", "t1")
    project.cli("task", "drop", "t1")
    say(project, "no, that makes no sense now", status=2)
    say(project, word)
    assert project.state("t2") == ("queued" if word == "yes" else "dropped")


@pytest.mark.parametrize("word", ["yes", "no"])
def test_yes_tries_again_after_a_blocker_and_no_gives_up(project, word):
    project.add_contract()
    project.script(builder=[result(status="replan", reason="it cannot be done"), BUILD])
    project.build("--ship")
    say(project, word)
    project.settle()
    assert project.state() == ("shipped" if word == "yes" else "dropped")


@pytest.mark.parametrize("word", ["yes", "no"])
def test_an_agents_own_question_gets_the_word_itself(project, word):
    project.add_contract()
    asks = result(status="escalate", about="taste", reason="With colour?", proposal="In grey")
    project.script(builder=[asks, BUILD])
    project.build("--ship")
    say(project, word)
    project.settle()
    assert project.state() == "shipped" and f"Answered: {word}" in project.prompts("builder")[1]


def test_a_plan_takes_no_and_takes_yes_only_with_its_hash(project):
    project.add()
    project.settle()
    say(project, "no")
    project.settle()
    say(project, "yes", status=1)
    project.cli("answer", project.decision("plan").id, "yes", "--hash", project.decision("plan").hash)
    assert project.state() == "ready" and len(project.prompts("planner")) == 2


@pytest.mark.parametrize("word", ["yes", "no"])
def test_a_stall_and_a_table(project, word):
    for _ in range(stalls.LIMIT):
        stalls.count(project.ws, "builds", progress=False)
    say(project, word)
    assert bool(controls.paused(project.ws)) == (word == "no")
    assert not project.ws.ledger.messages.count(to="implementer")
    proposals.propose(project.ws, "analyst", [Proposal("An idea")])
    say(project, word)
    assert project.ws.ledger.tasks.count() == (1 if word == "yes" else 0)


@pytest.mark.parametrize("word", [*YES, *NO])
def test_yes_removes_a_folder_whose_edits_could_not_be_saved(project, word):
    folder = project.ws.work_dir / "trees/cockpit-0123abcd"
    (folder / folder.name).mkdir(parents=True)
    (folder / folder.name / "edit.txt").write_text("an edit")
    (folder / "unsaved").touch()
    decisions.ask(project.ws, Decision("blocker", "Not saved", RemoveFolder(), key=f"unsaved:{folder.name}"))
    say(project, word)
    project.fire("reviewer")
    assert folder.exists() == (word in NO)


def test_a_notice_can_be_put_aside_and_cannot_be_rejected(project):
    waits.block(project.ws, "diverged", "The trunk has diverged", "")
    for word in NO:
        assert "approve" in say(project, word, status=1).err
    say(project, "yes")
    assert project.inbox() == []
