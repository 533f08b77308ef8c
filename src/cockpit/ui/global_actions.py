"""The actions that work on every page. Slow modules are imported on use, for a quick first frame."""

from collections.abc import Callable
from functools import partial, partialmethod
from itertools import groupby

from cockpit.model.errors import BadInput
from cockpit.model.text import count
from cockpit.operator.actions import controls
from cockpit.tasks.autonomy.ladder import TOP
from cockpit.ui import theming
from cockpit.ui.actions import SCOPES, TABS
from cockpit.ui.base_app import BaseApp
from cockpit.ui.dialogs.dialog import Choice, Item, Menu, TextDialog, ask, confirm
from cockpit.ui.drawing import lines
from cockpit.ui.drawing.lines import Paragraph
from cockpit.workspace.workspace import Workspace

KEYS_WIDTH = 16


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

    cannot_show = cannot_next_screen = cannot_previous_screen = cannot_digest = _unready
    cannot_add_task = cannot_import_checklist = cannot_add_contract = cannot_submit = _not_here
    cannot_doctor = cannot_autonomy = _not_here

    async def _report(self, name: str) -> None:
        self._origin = self.app.page_name if self.app.page_name in TABS else self._origin
        await self.app.show(name, self._origin)

    do_autonomy = partialmethod(_report, "autonomy")
    do_digest = partialmethod(_report, "digest")

    async def do_show(self, name: str) -> None:
        await self.app.show(name)

    async def _turn(self, by: int) -> None:
        here = TABS.index(self.app.page_name) if self.app.page_name in TABS else -by
        await self.app.show(TABS[(here + by) % len(TABS)])

    do_next_screen = partialmethod(_turn, 1)
    do_previous_screen = partialmethod(_turn, -1)

    async def do_doctor(self) -> None:
        await self.app.show("doctor", "again")

    async def _add(self, kind: str) -> None:
        from cockpit.ui.dialogs import adding

        await adding.ask(self.app, adding.FORMS[kind])

    do_add_task = partialmethod(_add, "task")
    do_add_quick = partialmethod(_add, "quick")
    do_add_milestone = partialmethod(_add, "milestone")
    do_add_contract = partialmethod(_add, "contract")
    do_import_checklist = partialmethod(_add, "checklist")
    do_submit = partialmethod(_add, "branch")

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
        await ask(app, "Leave the loops running?", about, choices)

    async def do_help(self) -> None:
        app, paragraphs = self.app, []
        for scope, actions in groupby(app.actions_here(), lambda bound: bound.action.scope):
            paragraphs.append(Paragraph([(SCOPES[scope], "bold")], heading=True))
            for bound in actions:
                line = lines.cell(app.keymap.labels(bound.action.name), KEYS_WIDTH, "accent")
                if reason := bound.why_not():
                    line += [(bound.action.help, "muted"), (f" ({reason})", "warn")]
                else:
                    line.append((bound.action.help, ""))
                paragraphs.append(Paragraph(line, KEYS_WIDTH + 1))
        await app.push_screen(TextDialog("Keys", paragraphs, [Choice((*app.keymap.keys["help"], "q"))]))

    async def do_palette(self) -> None:
        app, items = self.app, []
        for bound in app.actions_here():
            action = bound.action
            if action.scope != "moving" and action.name != "palette":
                keys = app.keymap.labels(action.name)
                name = action.name.removeprefix("show_").replace("_", " ")
                items.append(Item(action.help, partial(app.perform, bound), keys, bound.why_not(), name))
        await app.push_screen(Menu("Actions", sorted(items, key=lambda item: bool(item.why_not))))

    async def do_theme(self) -> None:
        app, before, items = self.app, self.app.scheme, []
        schemes: dict[str, theming.ColorScheme] = {}

        def preview(name: str) -> None:
            app.use_scheme(schemes.get(name, before))

        def choose(name: str) -> None:
            preview(name)
            try:
                theming.remember(name)
            except OSError as error:
                app.fail(f"the theme cannot be remembered: {error}")

        def refuse(why: str) -> None:
            app.use_scheme(before)
            app.fail(why)

        for name in theming.available():
            try:
                schemes[name] = theming.ColorScheme(name)
                items.append(Item(name, partial(choose, name)))
            except BadInput as error:
                items.append(Item(name, partial(refuse, str(error)), why_not="its file has a fault"))
        menu = Menu("Theme", items, preview=preview)
        menu.rows.select(before.name)
        await app.push_screen(menu)
