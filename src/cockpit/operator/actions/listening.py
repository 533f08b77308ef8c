"""Decides how often the digest issue is asked for replies. It keeps its times in memory, so a turn writes nothing."""

from collections.abc import Callable

from cockpit.forge import conversation
from cockpit.model.errors import Refused
from cockpit.workspace.workspace import Workspace

IDLE = 600.0  # seconds between readings while no decision waits, when a reply can only be refused
RETRY = 120.0  # seconds before a failed exchange is tried again


class Listener:
    def __init__(self, report: Callable[[str], None]) -> None:
        self._report, self._problem = report, ""
        self._tried_at: float | None = None

    def listen(self, ws: Workspace) -> None:
        """Takes one turn. It raises nothing, and reports each problem once."""
        try:
            if _is_wanted(ws):
                self._exchange_if_due(ws)
        except Exception as error:
            self._tried_at, problem = ws.clock(), str(error) if isinstance(error, Refused) else repr(error)
            if problem != self._problem:
                self._report(f"the digest issue: {problem} (cockpit keeps trying)")
            self._problem = problem

    def _exchange_if_due(self, ws: Workspace) -> None:
        from cockpit.digest import contents
        from cockpit.operator.actions import replies

        pause = RETRY
        if not self._problem:
            pause = 0 if contents.only_decisions(ws).asks else IDLE
        if self._tried_at is None or not 0 <= ws.clock() - self._tried_at < pause:
            replies.exchange(ws)
            self._tried_at, self._problem = ws.clock(), ""


def _is_wanted(ws: Workspace) -> bool:
    try:
        return ws.state_dir.exists() and not ws.stop_file.exists() and conversation.is_on(ws)
    except Refused:  # The config cannot be read, which the supervisor reports.
        return False
