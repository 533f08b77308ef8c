"""`cockpit` itself, and what its commands share."""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from cockpit.cli import output
from cockpit.model.errors import BadInput
from cockpit.workspace.workspace import Workspace

PATH = click.Path(path_type=Path)
flag = partial(click.option, is_flag=True)
json_option = flag("--json", "as_json", help="Print JSON.")


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("-C", "folder", type=PATH, default=".", metavar="DIR", help="Work in DIR.")
@click.version_option(package_name="loop-cockpit", message="cockpit %(version)s")
@click.pass_context
def root(context: click.Context, folder: Path) -> None:
    """Run coding agents in standing loops. With no command, open the screen."""
    context.obj = folder
    if context.invoked_subcommand is None:
        open_screen(folder)


def open_screen(folder: Path) -> None:
    ws = _opened(folder)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("the screen needs a terminal; `cockpit --help` lists the commands")
    from cockpit.ui import run

    run(ws)


def repository() -> Workspace:
    """Returns the workspace without reading its config, for commands that must work even if the config is broken."""
    return _opened(click.get_current_context().find_root().obj)


def workspace(*, running: bool = False) -> Workspace:
    """Returns the workspace with its config read. If that is broken while the loops run, uses the last valid one."""
    ws = repository()
    ws.running = running or ws.supervised()
    ws.reload()
    return ws


def _opened(folder: Path) -> Workspace:
    """Opens the workspace. If a damaged ledger was restored, prints a notice of that when the command ends."""
    ws, context = Workspace(folder), click.get_current_context()

    @context.call_on_close
    def tell() -> None:
        with suppress(OSError):
            output.remark(f"cockpit: {ws.notice_file.read_text('utf-8')}")
            if context.info_name not in ("run", "fire"):  # These often run unwatched, so keep the notice.
                ws.notice_file.unlink()

    return ws
