"""Removes old logs and leftovers of finished work. Unshipped work, receipts and the metrics' history always stay."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cockpit.box import untrusted
from cockpit.ledger.facts import Fact
from cockpit.model.clock import DAY
from cockpit.model.limits import MB
from cockpit.tasks import backlog, baselines
from cockpit.tasks.shipped import trunk_watch
from cockpit.workspace.workspace import Workspace

NEWEST = 20  # the logs of this many of the latest fires always stay
LOGS, LOG_BYTES, LOG_AGE = 100, 1024 * MB, 30 * DAY  # limits on the agents' logs kept beyond `NEWEST`
EVERY = 20  # the number of fires between automatic clean-ups


class Leftover(NamedTuple):
    kind: str
    name: str
    size: int
    remove: Callable[[], object]


_TIDIED = Fact("tidied", int)  # the number of the latest fire at the last clean-up


def tidy(ws: Workspace) -> None:
    latest = ws.ledger.fires.highest_number()
    if latest - (_TIDIED.get(ws.ledger) or 0) >= EVERY:
        _TIDIED.set(ws.ledger, latest)
        for leftover in leftovers(ws, thorough=False):
            leftover.remove()


def leftovers(ws: Workspace, *, thorough: bool) -> list[Leftover]:
    """Returns what can be removed. With `thorough`, that includes the package cache, and recent logs too."""
    found = [*_logs(ws, thorough), *_refs(ws), *_baselines(ws)]
    cache = ws.work_dir / "cache"
    if thorough and cache.exists() and not ws.ledger.fires.running() and (size := _size(cache)):
        found.append(Leftover("package cache", str(cache), size, partial(untrusted.remove, cache)))
    return found


def _logs(ws: Workspace, thorough: bool) -> Iterator[Leftover]:
    folders = sorted(ws.state_dir.glob("fires/f[0-9]*"), key=lambda folder: -int(folder.name[1:]))
    unfinished = {task.id for task in backlog.open_tasks(ws)}
    kept = total = 0
    for folder in folders[NEWEST:]:
        fire, size = ws.ledger.fires.find(folder.name), _size(folder)
        if fire and fire.ended is None:
            continue
        recent = fire and not thorough and ws.clock() - fire.at < LOG_AGE
        is_wanted = fire and fire.agent and (recent or fire.task in unfinished)
        if is_wanted and kept < LOGS and total + size < LOG_BYTES:
            kept, total = kept + 1, total + size
        else:
            yield Leftover("log", folder.name, size, partial(untrusted.remove, folder))


def _refs(ws: Workspace) -> Iterator[Leftover]:
    trunk_watch.catch_up_if_free(ws)
    refs = ws.git("for-each-ref", "--format=%(refname)", "refs/cockpit/t[0-9]*/*").splitlines()
    for number in sorted({int(ref.split("/")[2][1:]) for ref in refs}):
        if _is_shipped(ws, number):
            own = [ref for ref in refs if ref.startswith(f"refs/cockpit/t{number}/")]
            yield Leftover("shipped task's drafts", f"t{number}", 0, partial(_delete_refs, ws, number, own))


def _delete_refs(ws: Workspace, number: int, refs: list[str]) -> None:
    trunk_watch.catch_up_if_free(ws)
    if _is_shipped(ws, number):  # It may have been reverted while `cockpit clean` asked for confirmation.
        ws.git.call("update-ref", "--stdin", input="".join(f"delete {ref}\n" for ref in refs).encode())


def _is_shipped(ws: Workspace, number: int) -> bool:
    return ws.ledger.tasks.count(state="shipped", id=number) > 0


def _baselines(ws: Workspace) -> Iterator[Leftover]:
    tasks = backlog.open_tasks(ws)
    candidates = [ws.ledger.candidates.get(task.candidate) for task in tasks if task.candidate]
    needed = {ws.tip(), *(commit for one in candidates for commit in (one.commit, one.parent))}
    for commit, size, fact in baselines.stored(ws):
        if commit not in needed:
            yield Leftover("old baseline", commit[:10], size, partial(fact.forget, ws.ledger))


def _size(folder: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    try:
        return sum(file.lstat().st_size for file in files)
    except FileNotFoundError:  # Another process is removing the folder.
        return 0
