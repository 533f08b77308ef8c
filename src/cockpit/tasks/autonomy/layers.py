"""Which files are source, and which are part of a check."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Sequence

from cockpit.config.schema import Command, as_text
from cockpit.rules import scripts
from cockpit.rules.paths import CI, COCKPIT, STEERING, is_source, is_test, matches

# They pin what is installed, not what a check does, and change too often to void a proof.
_PINS = ("*.lock", "package-lock.json", "pnpm-lock.yaml", "go.sum", "go.mod", "requirements*.txt")
FOLLOWED = 200  # files read for one check


def stray(paths: Iterable[str], layers: Sequence[Sequence[str]], judges: Collection[str]) -> list[str]:
    """Source that no layer holds. Tests, and the `judges` that checks run, are not the product."""
    return [
        path
        for path in paths
        if is_source(path)
        and not any(matches(globs, path) for globs in layers)
        and path not in judges
        and not is_test(path)
        and not matches((*CI, *COCKPIT, *STEERING), path)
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
        words = scripts.words(as_text(command))
        for before, word in zip(["sh", *words], words, strict=False):
            runs = bool(scripts.INTERPRETER.fullmatch(before)) or word.startswith("./")
            found |= {path for path in scripts.files_meant(word, "", tracked) if runs or not judged(path)}
    # Only what sits at the root is read of the steering files: a large repository has hundreds.
    unread = sorted(path for path in found if "/" not in path or not steers(path))
    for _ in range(FOLLOWED):
        if not unread:
            break
        script = unread.pop()
        named = {
            path
            for word in set(scripts.words(read(script)))
            for path in scripts.files_meant(word, script, tracked)
        }
        new = {path for path in named - found if _is_program(path) and not judged(path)}
        found |= new
        unread += sorted(new)
    return found


def _is_program(path: str) -> bool:
    return is_source(path) or not (posixpath.splitext(path)[1] or path.isupper())
