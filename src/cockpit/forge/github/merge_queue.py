"""Puts a pull request in GitHub's merge queue, and asks how it stands there. Only the GraphQL API tells that."""

from msgspec import Struct

from cockpit.forge.github.client import Client
from cockpit.forge.github.replies import Node, PullRequest, Sha

_STANDING = """query ($id: ID!) { node(id: $id) { ... on PullRequest {
  merged isMergeQueueEnabled isInMergeQueue reviewDecision
  timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
    nodes { ... on RemovedFromMergeQueueEvent { id reason beforeCommit { oid } } }
  }
} } }"""
_ENQUEUE = """mutation ($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { mergeQueueEntry { id } }
}"""


class Commit(Struct):
    oid: Sha


class Removal(Struct, rename="camel"):
    id: str
    reason: str | None = None
    before_commit: Commit | None = None  # The commit that the queue made, and ran its checks on.


class Removals(Struct):
    nodes: list[Removal]


class Standing(Struct, rename="camel"):
    merged: bool
    is_merge_queue_enabled: bool
    is_in_merge_queue: bool
    review_decision: str | None
    timeline_items: Removals

    @property
    def is_taken(self) -> bool:
        """Whether the queue has the pull request, or has merged it since the REST API called it open."""
        return self.is_in_merge_queue or self.merged

    @property
    def lacks_reviews(self) -> bool:
        return self.review_decision in ("REVIEW_REQUIRED", "CHANGES_REQUESTED")

    @property
    def last_removal(self) -> Removal | None:
        """GitHub records a removal for a merge as well, so ask `is_taken` first."""
        return next(iter(self.timeline_items.nodes), None)


def standing(github: Client, pull: PullRequest) -> Standing:
    return github.graphql(_STANDING, {"id": pull.node_id}, Node[Standing]).node


def enqueue(github: Client, pull: PullRequest, commit: str) -> None:
    """GitHub refuses if the branch's head is no longer `commit`, or if the branch's rules are not met."""
    github.graphql(_ENQUEUE, {"id": pull.node_id, "head": commit}, object)
