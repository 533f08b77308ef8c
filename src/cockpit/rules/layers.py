"""Which files are source, and which are part of a check."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from cockpit.config.schema import Command, as_text
from cockpit.rules.paths import CI, COCKPIT, STEERING, TESTS, matches

_SOURCE = re.compile(
    r"\.(py|pyx|[cm]?[jt]sx?|vue|svelte|go|rs|c|h|cc|cpp|cxx|hpp|cs|fs|java|kts?|scala|groovy|clj[sc]?|swift|mm?"
    r"|rb|php|pl|pm|lua|r|jl|dart|exs?|erl|hs|ml|zig|nim|sh|bash|zsh|ps1|sql|tf|sol)$",
    re.IGNORECASE,
)
_INTERPRETER = re.compile(r"(.*/)?((ba|z|da)?sh|python[\d.]*|node|deno|bun|tsx|ruby|perl|php|source|\.|run)")
# They pin what is installed, not what a check does, and change too often to void a proof.
_PINS = ("*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum", "go.mod", "requirements*.txt")
FOLLOWED = 200  # files read for one check


def stray(paths: Iterable[str], layers: Sequence[Sequence[str]], judges: Collection[str]) -> list[str]:
    """Source that no layer holds. Tests, and the `judges` that checks run, are not the product."""
    return [
        path
        for path in paths
        if _SOURCE.search(path)
        and not any(matches(globs, path) for globs in layers)
        and path not in judges
        and not matches((*TESTS, *CI, *COCKPIT, *STEERING), path)
    ]


def steers(path: str) -> bool:
    return matches(STEERING, path) and not matches(_PINS, path)


def judges(
    commands: Iterable[Command],
    tracked: Collection[str],
    judged: Callable[[str], bool],
    read: Callable[[str], str],
) -> set[str]:
    """The files that make up a check: those that steer it, the scripts that it runs, and theirs in turn."""
    found = {path for path in tracked if steers(path)}
    for command in commands:
        words = _words(as_text(command))
        for before, word in zip(["sh", *words], words, strict=False):
            runs = bool(_INTERPRETER.fullmatch(before)) or word.startswith("./")
            found |= {path for path in _named(word, "", tracked) if runs or not judged(path)}
    # Only what sits at the root is read of the steering files: a large repository has hundreds.
    unread = sorted(path for path in found if "/" not in path or not steers(path))
    for _ in range(FOLLOWED):
        if not unread:
            break
        script = unread.pop()
        named = {path for word in set(_words(read(script))) for path in _named(word, script, tracked)}
        new = {path for path in named - found if _is_program(path) and not judged(path)}
        found |= new
        unread += sorted(new)
    return found


def _is_program(path: str) -> bool:
    return bool(_SOURCE.search(path)) or not (posixpath.splitext(path)[1] or path.isupper())


def _words(text: str) -> list[str]:
    return re.findall(r"[\w./@+-]+", text)


def _named(word: str, script: str, tracked: Collection[str]) -> Iterator[str]:
    """The files that a word can mean: a path or a module, from the root or from beside `script`."""
    suffix = posixpath.splitext(script)[1] or ".py"
    forms = (word.lstrip("/"), word + suffix, word.strip(".").replace(".", "/") + suffix)
    for folder in {"", posixpath.dirname(script)}:
        for form in forms:
            if (path := posixpath.normpath(posixpath.join(folder, form))) in tracked:
                yield path
