"""Finds the source files outside every layer, and the files that are part of a check."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Sequence

from cockpit.config.schema import Command, as_text
from cockpit.rules import scripts
from cockpit.rules.paths import CI, COCKPIT, STEERING, is_source, is_test, matches

# These files only pin what is installed. They change too often for a change to invalidate a layer's proof.
_PINS = ("*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum", "go.mod", "requirements*.txt")
FOLLOWED = 200  # the most files that are read in search of the scripts that one check runs


def stray(paths: Iterable[str], layers: Sequence[Sequence[str]], check_files: Collection[str]) -> list[str]:
    """Returns the product's source files that belong to no layer."""
    sources = [path for path in paths if is_source(path) and path not in check_files]
    outside = [path for path in sources if not any(matches(globs, path) for globs in layers)]
    return [path for path in outside if not is_test(path) and not matches((*CI, *COCKPIT, *STEERING), path)]


def steers(path: str) -> bool:
    return matches(STEERING, path) and not matches(_PINS, path)


def files_of_check(
    commands: list[Command], tracked: Collection[str], judged: Callable[[str], bool], read: scripts.Read
) -> set[str]:
    """Returns a check's settings files and scripts. `judged` tells product files, which count only if run directly."""
    found = {path for path in tracked if steers(path)}
    for command in commands:
        words = scripts.words(as_text(command))
        for before, word in zip(["sh", *words], words, strict=False):
            runs = bool(scripts.INTERPRETER.fullmatch(before)) or word.startswith("./")
            found |= {path for path in scripts.files_meant(word, "", tracked) if runs or not judged(path)}
    # Only the settings files at the root are searched for scripts, since a large repository has hundreds.
    unread = sorted(path for path in found if "/" not in path or not steers(path))
    for _ in range(FOLLOWED):
        if not unread:
            break
        script = unread.pop()
        words = scripts.words(read(script))
        named = {path for word in set(words) for path in scripts.files_meant(word, script, tracked)}
        new = {path for path in named - found if _is_program(path) and not judged(path)}
        found |= new
        unread += sorted(new)
    return found


def _is_program(path: str) -> bool:
    return is_source(path) or not (posixpath.splitext(path)[1] or path.isupper())
