"""The parts of GitHub's REST replies that cockpit reads. All text in them is untrusted."""

from datetime import datetime
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

T = TypeVar("T")
Sha = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]  # Validated, since it is passed to git.


class User(Struct):
    login: str


class Repository(Struct):
    full_name: str  # "owner/name" as it is now, after any renaming or transfer.
    # These fields have defaults because GitHub leaves them out for some access tokens.
    allow_rebase_merge: bool = True
    allow_squash_merge: bool = True
    allow_merge_commit: bool = True
    permissions: dict[str, bool] = {}


class Branch(Struct):
    ref: str
    sha: Sha


class PullRequest(Struct):
    number: int
    node_id: str
    state: str
    html_url: str
    head: Branch
    base: Branch
    draft: bool = False
    merged_at: str | None = None
    merge_commit_sha: Sha | None = None
    mergeable_state: str = "unknown"  # GitHub leaves this out when it lists pull requests.


class Review(Struct):
    id: int
    state: str
    user: User | None = None  # None if the reviewer's account was deleted.
    body: str | None = None
    commit_id: str | None = None


class Comment(Struct):
    id: int
    user: User | None = None
    body: str | None = None
    path: str | None = None  # Only a comment on the diff has this field and the next two.
    line: int | None = None
    pull_request_review_id: int | None = None


class IssueComment(Struct):
    id: int
    node_id: str
    created_at: datetime
    updated_at: datetime
    user: User | None = None
    body: str = ""


class App(Struct):
    slug: str = ""


class CheckOutput(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class CheckSuite(Struct):
    id: int


class CheckRun(Struct):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    app: App | None = None
    output: CheckOutput | None = None
    check_suite: CheckSuite | None = None
    head_sha: str = ""


class WorkflowRun(Struct):
    """One run of a workflow of GitHub Actions. Its jobs are the check runs of its check suite."""

    workflow_id: int
    event: str
    check_suite_id: int | None = None
    name: str | None = None
    head_branch: str | None = None
    status: str | None = None
    conclusion: str | None = None


class CommitStatus(Struct):
    context: str
    state: str
    description: str | None = None


class Issue(Struct):
    number: int
    title: str
    body: str | None = None
    user: User | None = None
    pull_request: dict[str, object] | None = None  # Set if this is a pull request, which GitHub lists too.


class Deployment(Struct):
    id: int
    sha: Sha


class DeploymentStatus(Struct):
    state: str


class Rule(Struct):
    type: str


class Switch(Struct, frozen=True):
    enabled: bool = False


class Protection(Struct):
    """A branch's protection in GitHub's older system, which is separate from `Rule`s."""

    required_pull_request_reviews: dict[str, object] | None = None
    required_status_checks: dict[str, object] | None = None
    lock_branch: Switch = Switch()
    required_signatures: Switch = Switch()


class Node(Struct, Generic[T]):
    """The data in the answer to a GraphQL query for one object by its id."""

    node: T
