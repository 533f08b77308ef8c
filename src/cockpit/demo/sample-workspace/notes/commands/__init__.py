"""Each module here is one command, with a `main(words)`."""

import os
import sys
from importlib import import_module
from types import ModuleType


def every() -> dict[str, ModuleType]:
    stems = sorted(name[:-3] for name in os.listdir(__path__[0]) if name.endswith(".py") and name[0] != "_")
    return {stem.rstrip("_"): import_module(f"notes.commands.{stem}") for stem in stems}


def run(words: list[str]) -> int:
    command = every().get(words[0] if words else "help")
    if command is None:
        print(f"no command {words[0]}", file=sys.stderr)
        return 2
    return command.main(words[1:]) or 0
