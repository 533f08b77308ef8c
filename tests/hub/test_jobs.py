"""The daily checks, the digest and the dream."""

import pytest

from cockpit.forge import digest_comment
from cockpit.model.clock import DAY
from cockpit.model.effects import GrantBypass
from cockpit.model.records import Decision
from cockpit.model.results import Proposal
from cockpit.tasks import decisions, lessons, proposals
from support.project import write

MEMORY = ".cockpit/memory.md"
NOTED = {MEMORY: "- one\n- one again\n- two\n- three\n"}


def test_with_nothing_to_do_no_job_calls_a_model_runs_a_check_or_stores_a_page(make_project):
    project = make_project('[checks]\ncounted = "echo >>$SHARED/runs"')
    project.settle()
    fires = [project.fire(job) for job in ("checks", "sweep", "dream", "digest")]
    assert [(fire.verdict, fire.agent) for fire in fires] == [("explicitly-neutral", None)] * 4
    assert (project.shared / "runs").read_text() == "\n" and digest_comment.PAGE.get(
        project.ws.ledger
    ) is None


def test_a_check_missing_from_the_run_is_unknown_and_a_rule_that_cites_none_is_listed(make_project):
    rules = "Keep it green [check: tests].\nNo secrets [check: leaks].\nA sanity check: read it.\n"
    project = make_project(
        '[checks]\nred = "false"\n[hub]\nroster = ["tests", "red", "audit"]', files={"AGENTS.md": rules}
    )
    fire = project.fire("checks")
    assert fire.verdict == "unknown" and fire.agent is None
    assert "1 pass, 1 fail, 1 unknown; red: fail; audit: unknown; 1 rule" in fire.reason
    page = project.cli("digest").out
    assert "audit: unknown" in page and "AGENTS.md:2 cites the check leaks" in page


def test_checks_that_cannot_be_set_up_are_unknown(make_project):
    fire = make_project('setup = "false"').fire("checks")
    assert fire.verdict == "unknown" and "tests: unknown" in fire.reason


def test_the_digest_has_gate_lines_decisions_spend_and_movement(make_project):
    project = make_project('[metrics.files]\ncommand = "ls | wc -l"')
    project.add()
    project.build()
    project.fire("digest")
    page = digest_comment.PAGE.get(project.ws.ledger)
    assert "Under way: t1 Add the feature: waiting for you" in page
    assert project.json("digest")["projects"][0]["gates"] == [project.cli("gate", status=1).out.strip()]
    assert "d2, ship" in page and "Spend: unknown in 3 runs" in page
    project.cli("digest", "go", "--hash", project.json("digest")["hash"])
    project.settle()
    page = project.cli("digest", "--markdown").out
    assert "1 task shipped; behaviours 0 → 1; files 4 → 5" in page and "Shipped: t1 Add the feature" in page
    project.clock.offset += DAY / 2
    project.fire("digest")
    project.clock.offset += DAY
    assert "nothing to say" in project.fire("digest").reason


def test_one_answer_covers_every_project_but_not_what_has_changed_or_must_be_read(hub, join):
    web, api = join("web"), join("api")
    proposals.propose(web.ws, "analyst", [Proposal("Dark mode"), Proposal("Rewrite in Go")])
    proposals.propose(api.ws, "analyst", [Proposal("Paging")])
    old = hub.json("digest")["hash"]
    proposals.propose(api.ws, "tester", [Proposal("Clearer errors")])
    decisions.ask(api.ws, Decision("bypass", "Bypass the audit?", GrantBypass("c1", "audit")))
    assert "changed" in hub.cli("digest", "go", "--hash", old, status=1).err
    hash = hub.json("digest")["hash"]
    for wrong in ("go except 9", "go except 1.3", "yes"):
        hub.cli("digest", wrong, "--hash", hash, status=2)
    hub.cli("digest", "go", status=2)
    assert len(web.inbox()) + len(api.inbox()) == 4
    hub.cli("digest", "go", "except", "1.2,", "2", "--hash", hash)
    assert [task["title"] for task in web.json("task", "list")] == ["Dark mode"]
    assert [task["title"] for task in api.json("task", "list")] == ["Clearer errors"]
    assert [one.kind for one in api.inbox()] == ["table", "bypass"]


def test_outside_text_in_the_digest_stays_text(project):
    from markdown_it import MarkdownIt

    proposals.propose(project.ws, "analyst", [Proposal("![x](http://a.invalid) <b> @team \x1b[2J `x`")])
    page = project.cli("digest", "--markdown").out
    html = MarkdownIt().render(page)
    assert "a.invalid" in html and not any(mark in html for mark in ("<img", "<a ", "<b>", "@team", "\x1b"))


def test_a_dream_is_a_candidate_that_says_how_much_changed_and_is_not_dreamt_twice(make_project):
    project = make_project(files=NOTED)
    project.script(dream=write(MEMORY, "- one\n- two\n- three\n"))
    assert "14% changed, from 4 to 3 lines" in project.fire("dream").reason
    project.settle()
    assert project.on_trunk(MEMORY) == NOTED[MEMORY] and project.fire("dream", requested=True).agent is None
    project.approve("ship")
    project.settle()
    assert project.on_trunk(MEMORY) == "- one\n- two\n- three\n" and project.fire("dream").agent is None
    lessons.record(project.ws, "NEW-LESSON")
    assert "stays as it is" in project.fire("dream").reason and "NEW-LESSON" in project.prompts("dream")[1]


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (write(MEMORY, "- one\n") + write("README.md", "mine"), "touched README.md"),
        (f"seq 200 >{MEMORY}", "200 lines"),
        (f"rm {MEMORY}", "no text"),
        (f"ln -sf ../README.md {MEMORY}", "no text"),
        (f"seq 199 >{MEMORY}", None),
    ],
)
def test_a_dream_may_change_only_the_memory_and_stays_under_200_lines(make_project, script, fault):
    project = make_project(files=NOTED)
    project.script(dream=script)
    reason = project.fire("dream").reason
    assert len(project.json("task", "list")) == (fault is None)
    assert fault is None or (fault in reason and fault in project.cli("digest").out)


def test_the_memory_file_must_be_out_of_a_builders_reach(make_project):
    assert "under .cockpit/" in make_project('[hub]\nmemory = "MEMORY.md"').cli("status", status=2).err
