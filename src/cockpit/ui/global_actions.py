"""The actions that work on every page. Slow modules are imported on use, for a quick first frame."""

from collections.abc import Callable
from functools import partial, partialmethod

from cockpit.model.text import count
from cockpit.operator.actions import controls
from cockpit.tasks.autonomy.ladder import TOP
from cockpit.ui.actions import TABS
from cockpit.ui.base_app import BaseApp
from cockpit.ui.dialogs import menus
from cockpit.ui.dialogs.dialog import Choice, Question, confirm
from cockpit.workspace.workspace import Workspace


class GlobalActions:
    scopes = ("anywhere",)

    def __init__(self, app: BaseApp, other_project: Callable[[], str | None]) -> None:
        self.app, self._other_project = app, other_project
        self._leaving = False
        self._origin = "overview"  # the page to return to from the digest or the autonomy page

    def _unready(self) -> str | None:
        if self.app.news:
            return None
        return "finish the set-up first" if self.app.page_name == "setup" else "the ledger is not read yet"

    def _not_here(self) -> str | None:
        """Returns why the open project cannot be acted on (not read yet, or another project is selected), or None."""
        other = self._other_project()
        return self._unready() or (other and f"go into {other} first")

    cannot_next_screen = cannot_previous_screen = cannot_digest = _unready
    cannot_add_task = cannot_import_checklist = cannot_add_contract = cannot_submit = _not_here
    cannot_doctor = cannot_autonomy = _not_here

    def cannot_show(self, name: str) -> str | None:
        return self._unready()

    async def _report(self, name: str) -> None:
        self._origin = self.app.page_name if self.app.page_name in TABS else self._origin
        await self.app.show(name, self._origin)

    async def do_autonomy(self) -> None:
        await self._report("autonomy")

    async def do_digest(self) -> None:
        await self._report("digest")

    def hint_autonomy(self) -> str:
        return "level" if self.app.page_name == "overview" else ""

    def hint_digest(self) -> str:
        return "digest" if self.app.page_name in ("overview", "projects") else ""

    async def do_show(self, name: str) -> None:
        await self.app.show(name)

    async def _turn(self, by: int) -> None:
        here = TABS.index(self.app.page_name) if self.app.page_name in TABS else -by
        await self.app.show(TABS[(here + by) % len(TABS)])

    async def do_next_screen(self) -> None:
        await self._turn(1)

    async def do_previous_screen(self) -> None:
        await self._turn(-1)

    async def do_doctor(self) -> None:
        await self.app.show("doctor", "again")

    async def _add(self, kind: str) -> None:
        from cockpit.ui.dialogs import adding

        await adding.ask(self.app, adding.FORMS[kind])

    do_add_task = partialmethod(_add, "task")
    do_add_milestone = partialmethod(_add, "milestone")
    do_add_contract = partialmethod(_add, "contract")
    do_import_checklist = partialmethod(_add, "checklist")
    do_submit = partialmethod(_add, "branch")

    def hint_import_checklist(self) -> str:
        return "import" if self.app.page_name == "tasks" else ""

    def cannot_add_milestone(self) -> str | None:
        if reason := self._not_here():
            return reason
        below = f"a milestone needs L{TOP}; {self.app.key('autonomy')} shows the way there"
        return below if self.app.summary.status.level < TOP else None

    def cannot_start(self) -> str | None:
        if reason := self._not_here():
            return reason
        status = self.app.summary.status
        return "the loops are already running" if status.supervisor and not status.paused else None

    def hint_start(self) -> str:
        return "resume all" if self.app.news and self.app.summary.status.paused else "start the loops"

    async def do_start(self) -> None:
        status = self.app.summary.status

        def start(ws: Workspace) -> str:
            lifted = controls.resume(ws) if status.paused else ""
            return lifted if status.supervisor else controls.start(ws)

        self.app.act("starting the loops", start)
        if self.app.page_name not in TABS:
            await self.app.show("overview")

    def cannot_pause_all(self) -> str | None:
        resume = f"the loops are paused already; {self.app.key('start')} resumes them"
        return self._not_here() or (resume if self.app.summary.status.paused else None)

    def do_pause_all(self) -> None:
        self.app.act("pausing", controls.pause)

    def _working(self) -> bool:
        """Returns whether a supervisor or a fire runs. It checks the supervisor's lock, as `app.news` may be stale."""
        return bool(self.app.news and (self.app.ws.supervised() or self.app.summary.running))

    def cannot_dismiss(self) -> str | None:
        return self._not_here() if self._working() else "the loops are not running"

    async def do_dismiss(self) -> None:
        end = partial(self.app.act, "ending the loops", controls.end_supervisor)
        await confirm(self.app, "End the loops?", "Running fires save their work and end.", "end them", end)

    async def do_quit(self) -> None:
        app = self.app
        if app.acting.pending and not self._leaving:
            self._leaving = True
            waiting = "finishing what you asked for; quit again to give it up"
            app.act(waiting, lambda ws: "", done=self.do_quit)
            return
        self._leaving = False
        if not self._working():
            app.exit()
            return
        now = "No fire is under way."
        if running := app.summary.running:
            loops = ", ".join(f"the {fire.loop}" for fire in running)
            now = f"{count(len(running), 'fire')} under way: {loops}."
        end = partial(app.act, "ending the loops", controls.end_supervisor, done=app.exit)
        choices = [
            Choice(("y", "enter", "q", "ctrl+c", "ctrl+q"), "leave them running", app.exit),
            Choice(("n",), "end them, with work saved", end),
        ]
        about = f"{now} Left running, the loops go on within their budgets, and `cockpit` attaches again."
        await app.push_screen(Question("Leave the loops running?", about, choices))

    async def do_help(self) -> None:
        await menus.help(self.app)

    async def do_palette(self) -> None:
        await menus.palette(self.app)

    async def do_theme(self) -> None:
        await menus.themes(self.app)
