"""What cockpit remembers about the remote and GitHub. Each is kept as a ledger fact."""

from msgspec import Struct

from cockpit.model.errors import Refused


class RemoteError(Refused):
    """The remote or GitHub did not do as asked. Unless it `answered`, it may have done so after all."""

    def __init__(self, message: str, *, answered: bool = True, status: int = 0, until: float = 0) -> None:
        super().__init__(message)
        self.answered, self.status, self.until = answered, status, until


class Pull(Struct):
    """A task's pull request, recorded before its branch is pushed."""

    task: str
    branch: str
    reverts: bool = False
    number: int | None = None
    url: str = ""
    replaceable: list[str] = []  # heads that cockpit pushed, or that it has kept a copy of
    candidate: str | None = None
    commits: list[str] = []  # that candidate as first pushed, and after each clean rebase
    shown: str = ""  # the commit that the branch and the description were last brought to
    ready: str = ""  # the commit that GitHub was last seen willing to merge
    waits: str = ""  # or why it was not
    heard: list[str] = []  # reviews and comments that have had their effect
    done: bool = False  # all that is left is to close it and delete its branch


class Quiet(Struct):
    """GitHub has asked not to be called for a while."""

    until: float = 0
    strikes: int = 0


class Wait(Struct):
    why: str
    since: float
    until: float
