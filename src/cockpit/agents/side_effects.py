"""Counts the tool calls that changed files."""

import re
import shlex
from collections.abc import Callable, Collection
from pathlib import PurePath

from cockpit.model.events import ToolCall, ToolResult

_READERS = {
    *("ls", "cat", "head", "tail", "wc", "grep", "egrep", "fgrep", "rg", "find", "pwd", "echo", "which"),
    *("stat", "du", "df", "diff", "cmp", "nl", "cut", "basename", "dirname", "realpath", "true", "sleep"),
}
_GIT_READERS = {"status", "diff", "log", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse"}
# The options that make one of the programs above write a file or run another program.
_ACTING = re.compile(r"-exec|-ok|-delete|-fprint|-fls|--pre\b|--output|--open-files|-O|--hostname-bin")
_PRINTS_LINES = re.compile(r"[\d,$]+p")


class SideEffects:
    """Counts the tool calls that change files.

    An edit counts from its start, unless it fails. A command counts once a change is seen that no edit explains.
    """

    def __init__(self, changed_files: Callable[[], set[str]]) -> None:
        self.count = 0
        self._running: list[int | str] = []  # the ids of the running commands
        self._counted = 0  # how many running commands have been counted already
        self._owned: set[str] = set()  # files that counted commands changed, and may go on writing
        self._changed_files = changed_files
        self._ended = 0  # how many uncounted commands have ended since the last `look`
        self._edits: dict[int | str, Collection[str]] = {}  # the edits under way, each with its paths
        self._edited: set[str] = set()  # the paths of the edits since the last `look`
        self._seen: set[str] = set()  # the changed files that the last `look` found
        self._suspects = 0  # how many uncounted commands had ended before the last `look`
        self._is_stale = False

    @property
    def in_doubt(self) -> int:
        """How many running commands are not counted yet."""
        return len(self._running) - self._counted

    def began(self, call: ToolCall, paths: Collection[str]) -> None:
        if call.kind == "edit":
            self.count += 1
            self._edits[call.id] = paths
            self._edited.update(paths)
        else:
            self._running.append(call.id)
            self._is_stale = True

    def ended(self, result: ToolResult) -> None:
        if result.id in self._edits:
            del self._edits[result.id]
            self.count -= result.error
        elif result.id in self._running:
            self._running.remove(result.id)
            self._is_stale = True
            # It is unknown which running command made a change, so the first to end is taken for the counted one.
            if self._counted:
                self._counted -= 1
            else:
                self._ended += 1

    def look(self, *, to_be_sure: bool = False) -> None:
        """Looks for changed files if a command has begun or ended since the last look.

        With `to_be_sure`, also looks if a command is running or there has been an edit.
        """
        self.blame()
        if self._is_stale or (to_be_sure and (self._running or self._edited)):
            self._seen, self._suspects = self._changed_files() - self._edited - self._owned, self._ended
            self._owned = self._owned if self._counted else set()
            self._ended, self._is_stale = 0, False
            self._edited = {path for paths in self._edits.values() for path in paths}

    def blame(self) -> None:
        """Counts one command for each changed file that the last `look` found, until no uncounted command is left.

        This is separate from `look`, since an agent that does not ask for permission may change a file before cockpit
        reads the event for that edit. The delay lets the event arrive, so that no command is blamed for the edit.
        """
        blamed = min(len(self._seen - self._edited), self._suspects + self._ended + self.in_doubt)
        self.count += blamed
        later = max(0, blamed - self._suspects)
        if later:  # These commands were still running at the look, and may have written the same files again.
            self._counted += max(0, later - self._ended)
            self._owned |= self._seen
        self._seen, self._suspects, self._ended = set(), 0, max(0, self._ended - later)


def may_change_files(call: ToolCall) -> bool:
    if call.kind == "execute":
        return not only_reads(call.args.get("command", call.args.get("cmd")))
    return call.kind == "edit"


def edited(call: ToolCall) -> list[str]:
    if call.kind != "edit":
        return []
    several = call.args.get("paths")
    named = [call.path, *(call.args.get(name) for name in ("file_path", "filePath", "path", "notebook_path"))]
    named += several if isinstance(several, list) else []
    return list(dict.fromkeys(path for path in named if isinstance(path, str) and path))


def only_reads(command: object) -> bool:
    """Whether a command is one program that is known only to read, with no redirect, chain or substitution."""
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    if not isinstance(command, str) or len(command) > 4000 or re.search(r"[`\n]|\$\(", command.strip()):
        return False
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        program, *words = lexer
    except ValueError:
        return False
    if any(word and not word.strip("();<>|&") for word in words) or any(map(_ACTING.match, words)):
        return False
    if program.startswith(("/bin/", "/usr/bin/")):
        program = PurePath(program).name
    match [program, *words]:
        case ["sh" | "bash" | "zsh", "-c" | "-lc", inner]:
            return only_reads(inner)
        case ["git", "--no-pager", action, *_] | ["git", action, *_]:
            return action in _GIT_READERS
        case ["sed", "-n", script, *files]:
            return bool(_PRINTS_LINES.fullmatch(script)) and not any(name.startswith("-") for name in files)
    return program in _READERS
