"""Which tool calls change something, and which files they name."""

import re
import shlex
from pathlib import PurePath

from cockpit.model.events import ToolCall

_READERS = {
    *("ls", "cat", "head", "tail", "wc", "grep", "egrep", "fgrep", "rg", "find", "pwd", "echo", "which"),
    *("stat", "du", "df", "diff", "cmp", "nl", "cut", "basename", "dirname", "realpath", "true", "sleep"),
}
_GIT_READERS = {"status", "diff", "log", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse"}
# The options that make one of the programs above write a file or run another program.
_ACTING = re.compile(r"-exec|-ok|-delete|-fprint|-fls|--pre\b|--output|--open-files|-O|--hostname-bin")
_PRINTS_LINES = re.compile(r"[\d,$]+p")


def changes_something(call: ToolCall) -> bool:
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
