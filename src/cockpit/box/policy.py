"""What a box may see and write. The same policy drives bubblewrap and Seatbelt."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

# `empty` covers a folder with an empty, writable scratch folder; `hide` covers it with a read-only one.
Access = Literal["empty", "hide", "read", "write"]


@dataclass(frozen=True)
class Policy:
    """Every path is read-only unless `rules` says otherwise. Of two nested paths in `rules`, the deeper one wins."""

    folder: Path  # where the program starts
    env: dict[str, str]
    rules: dict[Path, Access] = field(default_factory=dict)
    stand_ins: dict[Path, Path] = field(default_factory=dict)  # maps a file to the one shown in its place
    links: dict[Path, Path] = field(default_factory=dict)  # symbolic links to make inside hidden folders
    enabled: bool = True

    def with_access(self, access: Access, paths: Iterable[Path]) -> "Policy":
        return replace(self, rules={**self.rules, **dict.fromkeys(paths, access)})

    def with_env(self, env: dict[str, str]) -> "Policy":
        return replace(self, env={**self.env, **env})

    def access(self, path: Path) -> Access:
        return next((self.rules[place] for place in (path, *path.parents) if place in self.rules), "read")

    def ordered(self) -> list[tuple[Path, Access]]:
        """Returns `rules`, outer paths first, without those for missing paths or that repeat their parent's `read`."""
        kept = []
        for path, access in sorted(self.rules.items(), key=lambda rule: (len(rule[0].parts), rule[0])):
            if path.exists() and not (access == "read" and self.access(path.parent) == "read"):
                kept.append((path, access))
        return kept
