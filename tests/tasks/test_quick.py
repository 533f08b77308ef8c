"""The quick lane, and a task's own agent, model and cost."""

import io
from unittest import mock

import pytest

from cockpit.model.results import Proposal
from cockpit.tasks import proposals
from cockpit.tasks.autonomy import levels
from cockpit.tasks.budget import spending
from support.project import BUILD, write

SECOND = '[agents.second]\nkind = "command"\ncommand = ["sh", "$SHARED/agent.sh"]\nenv = { WHO = "second" }\n'
SAY_WHO = 'echo "$COCKPIT_ROLE ${WHO:-default} $COCKPIT_MODEL" >>"$SHARED/who"\n'


def runs(project):
    return [len(project.prompts(role)) for role in ("planner", "builder", "evaluator")]


def test_a_typo_costs_one_run_and_one_decision_at_any_level(project, monkeypatch):
    monkeypatch.setattr(levels, "level", lambda ws: 4)
    project.script(builder=write("README.md", "A greeting!\n"))
    project.add("Mend the typo\n\nIt needs an exclamation mark.", "--quick")
    project.settle()
    assert "exclamation mark" in project.prompts("builder")[0]
    assert "evaluator: none" in project.cli("inbox", project.decision("ship").id).out
    project.approve("ship")
    project.settle()
    assert project.on_trunk("README.md") == "A greeting!\n" and runs(project) == [0, 1, 0]
    assert project.ws.ledger.decisions.count() == 1


@pytest.mark.parametrize("path", ["main.py", "requirements.txt", "docs/conf.py", "AGENTS.md", "data.txt"])
def test_any_change_beyond_docs_is_evaluated(project, path):
    project.script(builder=write("README.md", "New\n") + write(path, "x\n"))
    project.add("Change it", "--quick")
    project.settle()
    assert project.decision("ship") and runs(project) == [0, 1, 1]


@pytest.mark.parametrize("path", ["greeting.txt", "tests/test_greeting.sh"])
def test_checks_and_protection_apply_and_no_planner_ever_runs(project, path):
    project.script(builder=write(path, "true\n"))
    project.add("Change it", "--quick")
    project.settle()
    assert project.decision("blocker") and runs(project) == [0, 2, 0]


def test_a_quick_task_waits_for_the_one_before_it_and_is_edited_as_words(project, tmp_path):
    project.add()
    project.script(builder=[BUILD, write("README.md", "New\n")])
    project.add("Mend it", "--quick", "--after", "t1")
    project.ship()
    (tmp_path / "words").write_text("Mend it better")
    assert "will be built" in project.cli("task", "edit", "t2", "--file", tmp_path / "words").out
    project.settle()
    assert project.state("t1") == "shipped" and "Mend it better" in project.decision("ship").title


def test_a_check_that_was_approved_in_a_table_lands_unasked_and_a_prompt_does_not(project):
    rows = [
        Proposal("Lint", kind="check", target="lint", text="true"),
        Proposal("Hint", kind="prompt", target="builder", text="Be brief."),
    ]
    proposals.propose(project.ws, "analyst", rows)
    project.approve("table")
    project.settle()
    assert "[checks.lint]" in project.on_trunk("cockpit.toml") and "Hint" in project.decision("ship").title


def who(project):
    return [line.split() for line in (project.shared / "who").read_text().splitlines()]


def say_who(project):
    for role in ("planner", "builder", "evaluator"):
        project.script(**{role: SAY_WHO + (project.shared / f"{role}.sh").read_text()})


def test_a_tasks_agent_and_model_plan_and_build_it_and_its_cost_bounds_every_fire(make_project):
    project = make_project(SECOND)
    say_who(project)
    project.add("Add the feature", "--agent", "second", "--model", "own-model", "--cost", "$0.75")
    project.build()
    assert who(project) == [
        ["planner", "second", "own-model"],
        ["builder", "second", "own-model"],
        ["evaluator", "default"],
    ]
    assert {fire.caps.cost for fire in project.fires() if fire.agent} == {0.75}


def test_the_fallback_takes_the_runs_until_the_rate_limit_ends_and_gets_no_model_of_the_first(make_project):
    project = make_project(
        f'{SECOND}[agents.default]\nfallback = "second"\n[models.build]\nmodel = "firsts-own"'
    )
    say_who(project)
    project.add()
    project.settle()
    spending.note_rate_limit(project.ws, "default", None)
    project.build()
    assert who(project) == [
        ["planner", "default"],
        ["builder", "second"],
        ["evaluator", "second"],
    ]

    project.clock.offset += 3600
    project.cli("reject", project.decision("ship").id, "--why", "Once more")
    project.fire("implementer")
    assert who(project)[-1] == ["builder", "default", "firsts-own"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--agent", "defualt"], "did you mean `default`"),
        (["--cost", "0"], "above zero"),
        (["--cost", "nan"], "above zero"),
        (["--model", "--help me"], "no model's name"),
        (["--quick", "--milestone"], "leave out --quick"),
    ],
)
def test_a_bad_choice_is_refused_and_adds_nothing(project, options, said):
    assert said in project.cli("task", "add", "Do it", *options, status=2).err
    assert project.ws.ledger.tasks.count() == 0


def test_a_tasks_text_can_come_from_standard_input(project):
    with mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO("\ufeffTitle\r\n\r\nDétails\r\n".encode()))):
        project.add("-")
    assert project.task().text == "Title\n\nDétails"
