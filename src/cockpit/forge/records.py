"""Defines `RemoteError` and `Pull`, which the modules of this package share."""

from msgspec import Struct

from cockpit.model.errors import Refused


class RemoteError(Refused):
    """A request to the remote or GitHub failed. If `answered` is false, the request may still have taken effect."""

    def __init__(self, message: str, *, answered: bool = True, status: int = 0, until: float = 0) -> None:
        super().__init__(message)
        self.answered, self.status = answered, status
        self.until = until  # If a rate limit caused the error, this is when the limit ends.


class Pull(Struct):
    """cockpit's record of a task's pull request. It is saved before the branch is pushed."""

    task: str
    branch: str
    reverts: bool = False
    number: int | None = None
    url: str = ""
    replaceable: list[str] = []  # Commits that a force-push may replace: cockpit pushed them or kept a copy.
    candidate: str | None = None
    commits: list[str] = []  # The candidate's commit when first pushed, and after each clean rebase.
    shown: str = ""  # The commit that cockpit last pushed to the branch and described in the pull request.
    stands_for: str = ""  # A rebase of `shown` that was not pushed, since a merge queue rebases for itself.
    ready: str = ""  # The commit that GitHub was willing to merge when last asked.
    waits: str = ""  # Why the pull request could not be merged when last asked.
    heard: list[str] = []  # The ids of the reviews and comments that cockpit has acted on or ignored.
    # None unless cockpit has put it in a merge queue. Then it is the id of its last removal before that, or "".
    queued_after: str | None = None
    done: bool = False  # Whether all that is left is to close the pull request and delete its branch.

    def shows(self, commit: str) -> bool:
        return bool(self.shown) and commit in (self.shown, self.stands_for)
