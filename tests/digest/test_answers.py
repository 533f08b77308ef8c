"""Answering in one go loses nothing, and approves nothing that has to be read."""

from cockpit.forge import digest_comment
from cockpit.model.results import Proposal
from cockpit.tasks import proposals


def test_two_tables_that_add_to_the_same_file_both_land(project):
    for word in ("alpha", "beta"):
        proposals.propose(project.ws, "sweep", [Proposal(word, kind="note", text=word)], recurring=True)
        project.approve("table")
        project.settle()
    while project.inbox():
        project.approve("ship")
        project.settle()
    assert project.on_trunk(".cockpit/memory.md") == "- alpha\n- beta\n"


def test_go_leaves_a_plan_that_unlocks_files_and_says_where_to_read_it(hub, join):
    project = join("web")
    project.add_contract(unlocks=["tests/**"])
    project.settle()
    proposals.propose(hub.ws, "analyst", [Proposal("Dark mode")])
    page = hub.cli("digest").out
    assert f"cockpit -C {project.root} inbox d1" in page and f"cockpit -C {hub.root} digest go" in page
    hub.cli("digest", "go", "--hash", hub.json("digest")["hash"])
    assert project.state() == "plan-review"


def test_a_digest_that_says_the_same_is_not_made_again(project):
    project.add_contract()
    project.settle()
    project.fire("digest", requested=True)
    page = digest_comment.PAGE.get(project.ws.ledger)
    assert "Add feature" in page
    project.clock.offset += 120  # the page gives its time to the minute
    project.fire("digest", requested=True)
    assert digest_comment.PAGE.get(project.ws.ledger) == page
