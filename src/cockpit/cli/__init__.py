"""The commands. Each imports what it needs when it runs, so that all of them start quickly."""

import os
import sqlite3
import sys

from cockpit.cli import answering, inspecting, running, setting_up, tasks
from cockpit.cli.root import root
from cockpit.model.errors import Refused
from cockpit.model.text import one_line

__all__ = ["answering", "inspecting", "main", "running", "setting_up", "tasks"]


def main() -> None:
    """The one place where failures become a line and an exit status."""
    try:
        root(prog_name="cockpit")
    except Refused as error:
        _fail(str(error), error.exit_status)
    except sqlite3.DatabaseError as error:
        _fail(f"the ledger cannot be used: {error}; check the disk's space and permissions", 1)
    except OSError as error:
        _fail(f"{os.fsdecode(error.filename or 'the system')}: {error.strerror or error}", 1)


def _fail(message: str, status: int) -> None:
    print(f"cockpit: {one_line(message, 2000)}", file=sys.stderr)
    sys.exit(status)
