"""The error and the record that the modules of this package share."""

from msgspec import Struct

from cockpit.model.errors import Refused


class RemoteError(Refused):
    """A request to the remote or GitHub failed. If `answered` is false, the request may still have taken effect."""

    def __init__(self, message: str, *, answered: bool = True, status: int = 0, until: float = 0) -> None:
        super().__init__(message)
        self.answered, self.status = answered, status
        self.until = until  # If a rate limit caused the error, this is when the limit ends.


class Pull(Struct):
    """A task's pull request, recorded before its branch is pushed."""

    task: str
    branch: str
    reverts: bool = False
    number: int | None = None
    url: str = ""
    replaceable: list[str] = []  # Commits safe to overwrite: cockpit pushed them or kept a copy.
    candidate: str | None = None
    commits: list[str] = []  # The candidate's commit when first pushed, and after each clean rebase.
    shown: str = ""  # The commit that the branch and the description were last updated to.
    ready: str = ""  # The commit that GitHub was willing to merge when last asked.
    waits: str = ""  # Why the pull request could not be merged when last asked.
    heard: list[str] = []  # The reviews and comments that cockpit has acted on or set aside.
    done: bool = False  # All that is left is to close the pull request and delete its branch.
