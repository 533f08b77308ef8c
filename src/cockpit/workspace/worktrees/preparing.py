"""Makes a checkout ready to run: shows it the installed dependencies, then runs the project's `setup` there."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cockpit.box.overlays import NoOverlays, Overlays
from cockpit.box.policy import Policy
from cockpit.config.schema import Command, Dependencies, as_argv
from cockpit.model.errors import Unavailable
from cockpit.model.text import duration, one_line, some, trim
from cockpit.rules.leftovers import OUTPUT
from cockpit.rules.paths import matches
from cockpit.workspace.worktrees import box_policy, dependencies, setup_git, trunk_history, worktree
from cockpit.workspace.worktrees.worktree import SetupFailed, Worktree

SETUP_TIMEOUT, LOOKUP_TIMEOUT = 30 * 60, 30


@contextmanager
def prepared(tree: Worktree, commit: str, *, only_trunk_history: bool, learning: bool) -> Iterator[None]:
    """Prepares a new checkout of `commit` on this machine. A failure is left in the worktree's `setup_failure`."""
    ws = tree.ws
    if only_trunk_history:
        trunk_history.confine(ws, tree.path, tree.record, commit)
    with ExitStack() as stack:
        try:
            if ws.config.dependencies:
                _add_dependencies(tree, commit, ws.config.dependencies, stack)
            if ws.config.setup:
                tree.trail.count_setup()
                _run_in_checkout(tree, "setup", ws.config.setup)
        except SetupFailed as failure:
            tree.setup_failure = failure
        if learning:
            _ask_the_indexes(tree)
        yield


def _run_in_checkout(tree: Worktree, key: str, command: Command) -> None:
    with setup_git.in_use(tree.ws, tree.box, tree.path, tree.record) as git_folder:
        _run(tree, key, command, tree.policy.with_access("write", [git_folder]))


def _run(tree: Worktree, key: str, command: Command, policy: Policy, advice: str = "") -> None:
    tree.trail.doing(key)
    ran = tree.run(as_argv(command), SETUP_TIMEOUT, policy=policy)
    tree.trail.note(key, f"{'ran' if ran.status == 0 else 'failed'} in {duration(ran.seconds)}")
    if ran.status != 0:
        raise SetupFailed(f"`{key}` failed ({ran.ending}):\n{trim(ran.output.strip())}{advice}")


def _add_dependencies(tree: Worktree, commit: str, wanted: Dependencies, stack: ExitStack) -> None:
    ws = tree.ws
    if not box_policy.has_fixed_paths(ws.config):
        # What is installed at one path, such as a virtual environment, does not work at another.
        _run_in_checkout(tree, "dependencies", wanted.command)
        return

    paths = dependencies.inputs(wanted, tree.path)
    key = dependencies.key(ws, wanted, tree.path, paths)
    install = partial(_install, tree, commit, wanted, paths)
    layer = stack.enter_context(dependencies.layer(ws, key, paths, install, tree.trail))

    used = [
        name
        for name, folder in dependencies.PACKAGE_FOLDERS.items()
        if (layer / dependencies.HOME / folder).exists()
    ]
    tree.policy = tree.policy.with_env(_package_folders(used))
    in_checkout = dict(dependencies.places(layer / dependencies.WORK, tree.path))
    # Anything else that the install made, such as a lock file, is like a file from `setup`: an edit to it is work.
    packages = [
        place
        for place, source in in_checkout.items()
        if dependencies.is_folder(source) and matches(OUTPUT, f"{place.relative_to(tree.path)}/")
    ]
    tree.copied += [str(place.relative_to(tree.path)) for place in packages]
    in_home = dict(dependencies.places(layer / dependencies.HOME, tree.home))
    _show(tree, in_checkout | in_home, [*packages, *in_home], stack)


def _install(tree: Worktree, commit: str, wanted: Dependencies, paths: list[str], layer: Path) -> None:
    """Runs the command in a new box that holds only `paths`, and moves what it wrote to the folder `layer`."""
    ws = tree.ws
    with worktree.empty(ws, "dependencies", tree.trail, network=tree.box.network) as bare:
        for path in paths:
            (bare.path / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tree.path / path, bare.path / path, follow_symlinks=False)
        # A package that a candidate adds may run scripts, which must not reach the downloads that others reuse.
        bare.has_own_cache |= not ws.git.is_ancestor(commit, ws.tip())

        used = [name for name in dependencies.PACKAGE_FOLDERS if name in tree.policy.env]
        # Python's bytecode is made now, once, since no box writes any.
        variables = {"CI": "true", "UV_COMPILE_BYTECODE": "1", **_package_folders(used)}
        policy = bare.without_history().with_env(variables)
        settings = [str(path.relative_to(bare.home)) for path in bare.home.rglob("*")]
        advice = f"\nIt sees only what its `inputs` name: {some(paths, 10) or 'no file'}."
        _run(bare, "dependencies", wanted.command, policy, advice)

        draft = bare.folder / "layer"
        draft.mkdir()
        parts = {dependencies.WORK: (bare.path, paths), dependencies.HOME: (bare.home, settings)}
        for name, (folder, given) in parts.items():
            for path in given:
                bare.box.remove(folder, path)
            folder.rename(draft / name)
        draft.rename(layer)


def _package_folders(variables: list[str]) -> dict[str, str]:
    return {name: str(box_policy.HOME / dependencies.PACKAGE_FOLDERS[name]) for name in variables}


def _show(tree: Worktree, sources: dict[Path, Path], may_overlay: list[Path], stack: ExitStack) -> None:
    """Gives the worktree a private view of each source at its place: an overlay where that can be had, else a copy."""
    # cockpit cannot see into an overlay, so a folder into which a check writes its report is copied.
    reports = [tree.path / report for report in tree.reports]
    shared = {
        place: sources[place]
        for place in may_overlay
        if dependencies.is_folder(sources[place])
        and not any(report.is_relative_to(place) for report in reports)
    }
    for place in shared:
        place.mkdir()
    with suppress(NoOverlays):
        if shared:
            overlays = Overlays(shared, tree.folder / "overlays", tree.box.network.joining())
            tree.policy = replace(tree.policy, overlays=stack.enter_context(closing(overlays)).view)

    for place, source in sources.items():
        if not (tree.policy.overlays and place in shared):
            tree.trail.doing("copying the dependencies")
            copy = ["cp", "--archive", "--reflink=auto", "--no-target-directory", str(source), str(place)]
            if (done := subprocess.run(copy, capture_output=True)).returncode:
                said = one_line(done.stderr.decode(errors="replace"), 300)
                raise Unavailable(f"the dependencies could not be copied: {said}")


def _ask_the_indexes(tree: Worktree) -> None:
    """Makes each of the project's installers contact its package index, so that the index's host is learnt.

    With a lock file, or with no dependency yet, `setup` never contacts the index, but adding a package later will.
    """

    def has(*names: str) -> bool:
        return any(tree.box.find(tree.path, name) for name in names)

    if has("package.json"):
        tree.run(as_argv("npm ping --fetch-retries=0"), LOOKUP_TIMEOUT)
    if has("uv.lock"):
        tree.run(as_argv("uv pip install --dry-run --reinstall pip"), LOOKUP_TIMEOUT)
    elif has("pyproject.toml", "requirements.txt", "setup.py") and not tree.ws.config.installs:
        tree.run(
            as_argv('python3 -m pip download --no-deps --retries=0 --dest "$TMPDIR" six'), LOOKUP_TIMEOUT
        )
