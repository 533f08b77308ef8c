"""What is posted on GitHub holds no token."""

from cockpit.forge import digest_comment
from cockpit.model.inert import literal

TOKEN = "ghp_" + "a1B2" * 9


def test_a_pull_request_holds_no_token(connected, github, no_github_probes):
    project = connected(f'land = "pr"\n[checks]\n{TOKEN} = "true"')
    project.add_contract(objective=f"{'Add it ' * 14}with {TOKEN}")
    project.build("--ship")
    assert "Add it" in github.pulls[1]["title"] and "a1B2" not in str(github.pulls[1])


def test_the_digest_holds_no_token(connected, github, no_github_probes):
    project = connected('land = "push"\n[github]\ndigest_issue = 1')
    digest_comment.PAGE.set(project.ws.ledger, f"# Monday\n{literal(f'Use {TOKEN}')}")
    project.settle()
    assert "Monday" in github.comments[1][0]["body"] and "a1B2" not in github.comments[1][0]["body"]
