"""The fake, and what cockpit expects of a reply, against GitHub's published descriptions of its two APIs.

The `github` fixture also holds the REST requests and replies of every other test against the description.
"""

import json
import re
from datetime import datetime
from types import NoneType, UnionType
from typing import Annotated, Union, get_args, get_origin

import msgspec
import pytest

from cockpit.forge import probes, pulls
from cockpit.forge.connection import connect
from cockpit.forge.conversation import Conversation
from cockpit.forge.github import branch_rules, ci, merge_queue, replies
from support import github_description as description
from support.fake_github import ROUTES, Exchange

pytestmark = pytest.mark.skipif(not description.is_installed(), reason="run `make github-tools`")


def tour(project, github):
    """Asks for everything that the fake can answer."""
    commit = github.bare.push("theirs.txt")
    project.git("pull", "-q", "origin", "main")
    github.issue("The digest")
    github.rules, github.protection = [{"type": "merge_queue"}], {"required_signatures": {"enabled": True}}
    github.deployments, github.statuses[commit] = (
        [(commit, "success")],
        [{"context": "old", "state": "success"}],
    )
    github.check("failure", commit=commit)
    with connect(project.ws) as client:
        pull = pulls.draft("t1")
        pulls.read(client, pull)
        for title in ("Opened", "Updated"):
            pulls.publish(client, pull, commit, title, "A body")
        github.review("olga", "COMMENTED", "Nearly", on_diff="Here", number=2)
        for path in ("/user", "pulls", "pulls/2/reviews", "pulls/2/comments", "issues?labels=cockpit"):
            client.request("GET", path)
        ci.evidence(client, ci.checks(client, commit).failed)
        branch_rules.of_the_trunk(client)
        probes._deploy_lag(client)

        conversation = Conversation(client)
        conversation.read(str)
        reply = github.comment("olga", "Hello")
        client.request("PATCH", f"issues/comments/{reply['id']}", {"body": "Hello again"})
        conversation.read(str)
        conversation.send()

        live, github.has_queue = pulls.read(client, pull), True
        merge_queue.enqueue(client, live, commit)
        github.leave_queue("manual", number=2)
        assert merge_queue.standing(client, live).last_removal.reason == "manual"
        github.has_queue = False
        pulls.merge(client, pull, commit, pulls.methods(client))
        client.request("PATCH", "issues/1", {"state": "closed", "state_reason": "completed"})


def test_every_route_of_the_fake_and_every_query_is_as_github_describes_it(connected, github):
    import graphql

    tour(connected('land = "pr"\n[github]\ndigest_issue = 1\noperators = ["olga"]'), github)
    unvisited = [
        (method, path) for method, path, _ in ROUTES if not github.asked(f"^{method} {path.pattern}$")
    ]
    assert not unvisited
    description.check(github.exchanges)

    published = json.loads((description.TOOLS / "schema.json").read_text())
    schema = graphql.build_client_schema(published.get("data", published), assume_valid=True)
    asked = {one.fields["query"]: one for one in github.exchanges if one.path == "/graphql"}
    assert len(asked) == 3
    for query, one in asked.items():
        # Running the query on the fake's reply gives that reply back only if its fields and types are GitHub's.
        result = graphql.graphql_sync(
            schema,
            query,
            one.body["data"],
            variable_values=one.fields["variables"],
            type_resolver=lambda _, info, __: re.search(
                r"\.\.\. on (\w+)", graphql.print_ast(info.field_nodes[0])
            )[1],
        )
        assert (result.errors, result.data) == (None, one.body["data"])


@pytest.mark.parametrize(
    "wrong",
    [
        Exchange("GET", "/repos/a/b/pulls/1/nonesuch", {}, {}, 200, {}),
        Exchange("GET", "/repos/a/b/pulls", {"colour": "red"}, {}, 200, []),
        Exchange("GET", "/repos/a/b/pulls", {"state": "merged"}, {}, 200, []),
        Exchange("GET", "/repos/a/b/pulls", {}, {}, 200, [{"mergeable_state": "clean"}]),
        Exchange("GET", "/repos/a/b/pulls/1", {}, {}, 200, {"number": "1"}),
        Exchange("POST", "/repos/a/b/pulls", {}, {"head": "topic", "base": "main"}, 200, {}),
        Exchange("POST", "/repos/a/b/pulls", {}, {"head": "topic"}, 201, {}),
    ],
)
def test_a_departure_from_the_description_is_caught(wrong):
    from jsonschema import ValidationError

    with pytest.raises((AssertionError, ValidationError)):
        description.check([wrong])


@pytest.mark.parametrize(
    ("path", "under", "kind"),
    [
        ("", None, replies.Repository),
        ("/pulls", None, list[replies.PullRequest]),
        ("/pulls/{pull_number}", None, replies.PullRequest),
        ("/pulls/{pull_number}/reviews", None, list[replies.Review]),
        ("/pulls/{pull_number}/comments", None, list[replies.Comment]),
        ("/issues", None, list[replies.Issue]),
        ("/issues/{issue_number}/comments", None, list[replies.IssueComment]),
        ("/commits/{ref}/check-runs", "check_runs", list[replies.CheckRun]),
        ("/commits/{ref}/status", "statuses", list[replies.CommitStatus]),
        ("/actions/runs", "workflow_runs", list[replies.WorkflowRun]),
        ("/deployments", None, list[replies.Deployment]),
        ("/deployments/{deployment_id}/statuses", None, list[replies.DeploymentStatus]),
        ("/rules/branches/{branch}", None, list[replies.Rule]),
        ("/branches/{branch}/protection", None, replies.Protection),
    ],
)
def test_cockpit_can_read_whatever_github_may_answer(path, under, kind):
    schema = description.reply_schema("GET", "/repos/{owner}/{repo}" + path, is_whole=True)
    assert not list(misfits(kind, schema["properties"][under] if under else schema, path))


PLAIN = {str: "string", datetime: "string", int: "integer", bool: "boolean", dict: "object", NoneType: "null"}


def misfits(kind, schema, place):
    """Yields each way in which a reply that fits `schema` could fail to be read as `kind`."""
    choices = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    kind = get_args(choices[0])[0] if get_origin(choices[0]) is Annotated else choices[0]
    if "anyOf" in schema:
        for choice in schema["anyOf"]:
            yield from misfits(Union[tuple(choices)], choice, place)  # noqa: UP007
    elif schema.get("type") == "null":
        if NoneType not in choices:
            yield f"{place} may be null"
    elif get_origin(kind) is list:
        yield from misfits(get_args(kind)[0], schema["items"], place)
    elif (get_origin(kind) or kind) in PLAIN:
        if PLAIN[get_origin(kind) or kind] != schema.get("type"):
            yield f"{place} is of the type {schema.get('type')}"
    else:
        for field in msgspec.structs.fields(kind):
            if field.required and field.name not in schema.get("required", []):
                yield f"{place}.{field.name} may be missing"
            if field.name in schema["properties"]:
                yield from misfits(field.type, schema["properties"][field.name], f"{place}.{field.name}")
