"""The actions that work on every screen. Their dialogs are imported on use, for a quick first frame."""

from functools import partial
from typing import TYPE_CHECKING

from cockpit.model.text import count
from cockpit.operator.actions import controls
from cockpit.tasks.autonomy.ladder import TOP
from cockpit.ui.pages import TABS
from cockpit.workspace.workspace import Workspace

if TYPE_CHECKING:
    from cockpit.ui.app import Cockpit


class Anywhere:
    scopes = ("anywhere",)

    def __init__(self, app: "Cockpit") -> None:
        self.app = app
        self._leaving = False
        self._origin = "overview"  # where a report goes back to

    def _unready(self) -> str | None:
        if self.app.news:
            return None
        return "finish the set-up first" if self.app.page_name == "setup" else "the ledger is not read yet"

    def _not_here(self) -> str | None:
        """A key must not act on one project while the cursor is on another."""
        other = self.app.page.elsewhere()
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
        return "level" * (self.app.page_name == "overview")

    def hint_digest(self) -> str:
        return "digest" * (self.app.page_name in ("overview", "projects"))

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

    async def do_add_task(self) -> None:
        from cockpit.ui import adding

        await adding.task(self.app)

    async def do_import_checklist(self) -> None:
        from cockpit.ui import adding

        await adding.checklist(self.app)

    def hint_import_checklist(self) -> str:
        return "import" * (self.app.page_name == "tasks")

    async def do_add_contract(self) -> None:
        from cockpit.ui import adding

        await adding.contract(self.app)

    def cannot_add_milestone(self) -> str | None:
        if reason := self._not_here():
            return reason
        below = f"a milestone needs L{TOP}; {self.app.key('autonomy')} shows the way there"
        return below if self.app.glance.status.level < TOP else None

    async def do_add_milestone(self) -> None:
        from cockpit.ui import adding

        await adding.milestone(self.app)

    async def do_submit(self) -> None:
        from cockpit.ui import adding

        await adding.branch(self.app)

    def cannot_start(self) -> str | None:
        if reason := self._not_here():
            return reason
        status = self.app.glance.status
        return "the loops are already running" if status.supervisor and not status.paused else None

    def hint_start(self) -> str:
        return "resume all" if self.app.news and self.app.glance.status.paused else "start the loops"

    async def do_start(self) -> None:
        status = self.app.glance.status

        def start(ws: Workspace) -> str:
            lifted = controls.resume(ws) if status.paused else ""
            return lifted if status.supervisor else controls.start(ws)

        self.app.act("starting the loops", start)
        if self.app.page_name not in TABS:
            await self.app.show("overview")

    def cannot_pause_all(self) -> str | None:
        resume = f"the loops are paused already; {self.app.key('start')} resumes them"
        return self._not_here() or (resume if self.app.glance.status.paused else None)

    def do_pause_all(self) -> None:
        self.app.act("pausing", controls.pause)

    def _working(self) -> bool:
        """The lock is asked, since the news may be older than a supervisor that has just started."""
        return bool(self.app.news and (self.app.ws.supervised() or self.app.glance.running))

    def cannot_dismiss(self) -> str | None:
        return self._not_here() if self._working() else "the loops are not running"

    async def do_dismiss(self) -> None:
        from cockpit.ui.dialogs import confirm

        end = partial(self.app.act, "ending the loops", controls.dismiss)
        await confirm(self.app, "End the loops?", "Running fires save their work and end.", "end them", end)

    async def do_quit(self) -> None:
        from cockpit.ui.dialogs import Choice, Question

        app = self.app
        if app.acting.pending and not self._leaving:
            self._leaving = True
            app.act(
                "finishing what you asked for; quit again to give it up", lambda ws: "", done=self.do_quit
            )
            return
        self._leaving = False
        if not self._working():
            app.exit()
            return
        firing = ", ".join(f"the {fire.loop}" for fire in app.glance.running)
        now = (
            f"{count(len(app.glance.running), 'fire')} under way: {firing}."
            if firing
            else "No fire is under way."
        )
        end = partial(app.act, "ending the loops", controls.dismiss, done=app.exit)
        choices = [
            Choice(("y", "enter", "q", "ctrl+c", "ctrl+q"), "leave them running", app.exit),
            Choice(("n",), "end them, with work saved", end),
        ]
        about = f"{now} Left running, the loops go on within their budgets, and `cockpit` attaches again."
        await Question("Leave the loops running?", about, choices).open(app)

    async def do_help(self) -> None:
        from cockpit.ui import menus

        await menus.help(self.app)

    async def do_palette(self) -> None:
        from cockpit.ui import menus

        await menus.palette(self.app)

    async def do_theme(self) -> None:
        from cockpit.ui import menus

        await menus.themes(self.app)
