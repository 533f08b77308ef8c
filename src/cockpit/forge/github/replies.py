"""The parts of GitHub's REST replies that cockpit reads. All text in them is untrusted."""

from typing import Annotated

from msgspec import Meta, Struct

Sha = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}\Z")]  # Validated, since it is passed to git.


class User(Struct):
    login: str


class Repository(Struct):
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


class App(Struct):
    slug: str = ""


class CheckOutput(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class CheckRun(Struct):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    app: App | None = None
    output: CheckOutput | None = None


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


class Switch(Struct):
    enabled: bool = False


class Protection(Struct):
    """A branch's protection in GitHub's older system, which is separate from `Rule`s. A setting that is off is None."""

    required_pull_request_reviews: dict[str, object] | None = None
    required_status_checks: dict[str, object] | None = None
    lock_branch: Switch | None = None
