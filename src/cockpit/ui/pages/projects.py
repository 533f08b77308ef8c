"""Every project of the hub, and one inbox over them all."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Container

from cockpit.hub.membership import Member
from cockpit.ui.drawing import lines, project_rows
from cockpit.ui.drawing.lines import Line, Paragraph, prose
from cockpit.ui.pages.inbox import Inbox
from cockpit.ui.pages.inbox_cursor import Waiting
from cockpit.ui.pages.reports import level
from cockpit.ui.panes.pane import Pane, Panel
from cockpit.ui.panes.reader import Reader
from cockpit.ui.panes.rows import Rows
from cockpit.ui.projects_feed import ProjectsFeed, Reading

ROOMY = 30  # On a page at least this many rows high, the list of projects stays in view above a decision.


class Projects(Inbox):
    def __init__(self) -> None:
        super().__init__()
        self.projects = Rows[Member](
            "Projects",
            self._project_row,
            id="projects",
            key=lambda member: member,
            empty=lambda: "Reading the list…",
            moved=self._refresh,
            heading=lambda width: project_rows.heading(self._name_width, width),
        )
        self.about = Reader("Project", id="about")
        self.advice = Panel("More projects", self._advice, id="state")
        self.feed = ProjectsFeed(self, self._news)
        self._described: Reading | None = None
        self._levels: dict[Member, list[Paragraph]] = {}
        self._refresh_is_due = False
        self.list.title, self.active = "Inbox of all projects", self.projects
        self.list.add_class("-quiet")

    @property
    def scopes(self) -> tuple[str, ...]:
        return super().scopes if self._answering else ("projects", "panes")

    @property
    def tab_stops(self) -> Sequence[Pane]:
        return [self.projects, self.about, *super().tab_stops]

    @property
    def _answering(self) -> bool:
        return self.active not in (self.projects, self.about)

    @property
    def in_view(self) -> bool:
        return super().in_view and self._answering

    @property
    def _reading(self) -> Reading | None:
        return self.feed.readings.get(self.projects.current) if self.projects.current else None

    @property
    def _name_width(self) -> int:
        longest = max(len(member.name) for member in self.projects.items)
        return max(7, min(longest, self.projects.room.width // 4))

    def waiting(self) -> Sequence[Waiting]:
        found = [
            Waiting(reading.ws, decision, member.name)
            for member in self.feed.members
            if (reading := self.feed.readings.get(member)) and reading.ws
            for decision in reading.project.decisions
        ]
        return sorted(found, key=lambda entry: entry.decision.at)

    def compose(self) -> ComposeResult:
        yield from (self.projects.frame, self.advice)
        yield Container(self.about, *super().compose(), id="below")

    def choose_panes(self) -> None:
        super().choose_panes()
        is_roomy = self.app.size.height >= ROOMY and self.list.display
        self.projects.frame.display = is_roomy or not self._answering
        self.advice.display = len(self.projects.items) == 1 and not self._answering
        self.about.display = not self._answering
        self.query_one("#detail").display = self._answering

    def _advice(self, width: int) -> list[Line]:
        return lines.wrapped(lines.paragraphs(project_rows.LONE, "muted"), width)

    def _project_row(self, member: Member, width: int) -> Line:
        reading = self.feed.readings.get(member)
        project = reading.project if reading else None
        return project_rows.row(member.name, project, self._is_here(member), self._name_width, width)

    def _is_here(self, member: Member) -> bool:
        return member.state_dir == str(self.cockpit.ws.state_dir)

    def update(self) -> None:
        feed, first = self.feed, not self.projects.items
        feed.start_list(self.cockpit.ws)
        self.projects.show(feed.members)
        if first:
            self.projects.select(next(filter(self._is_here, feed.members), None))
        read = [reading.project for reading in feed.readings.values()]
        self.projects.note = project_rows.sums(read, len(feed.members)) if feed.members else []
        if not self._answering:  # No decision is on screen, so reset the inbox's cursor to the oldest one.
            self.cursor.choose(None, by_hand=False)
        super().update()
        self._describe()
        # Paint the projects' names first, because the threads that read the projects compete for the CPU.
        self.call_after_refresh(feed.start_projects, self.cockpit.watcher, self.cockpit.ws.clock)

    def leave(self) -> None:
        self.feed.stop()
        super().leave()

    def on_unmount(self) -> None:
        self.feed.stop()

    def _news(self) -> None:
        if not self._refresh_is_due:
            self._refresh_is_due = True
            self.cockpit.call_later(self._refresh)

    def _refresh(self) -> None:
        self._refresh_is_due = False
        if self.display:
            readings = self.feed.readings.values()
            self.cockpit.ring_for(*((one.ws, one.project.decisions) for one in readings if one.ws))
            self.update()
            self.cockpit.redraw()

    def _describe(self) -> None:
        member, reading, earlier = self.projects.current, self._reading, self._described
        self._described, self.about.title = reading, member.name if member else "Project"
        if member is None or reading is None:
            self.about.show(prose("Reading…", "muted"))
            return
        if reading is earlier:
            return

        def show(keep_place: bool) -> None:
            text = project_rows.trouble(reading.project)
            if reading.ws:
                text += [*self._levels.get(member, []), *project_rows.activity(reading.project)]
            self.about.show(text, keep_place=keep_place)

        def arrived(standing: list[Paragraph]) -> None:
            self._levels[member] = [*standing, lines.BLANK]
            if self._described is reading:
                show(True)

        show(bool(earlier and earlier.project.path == member.path))
        if reading.ws:
            self.cockpit.read(
                "level",
                level,
                arrived,
                failed=lambda why: arrived(prose(f"? Its level cannot be read: {why}", "warn")),
                ws=reading.ws,
            )

    def activate(self, pane: Pane) -> None:
        was = self._answering
        super().activate(pane)
        if was != self._answering:
            self.list.set_class(not self._answering, "-quiet")
            Inbox.leave(self)
            self._show()

    def _nothing(self) -> str:
        return "Plans, finished work and questions from every project come here."

    def other_project(self) -> str | None:
        member, entry = self.projects.current, self.cursor.current
        if self._answering:
            return entry.project if entry and entry.ws.root != self.cockpit.ws.root else None
        return member.name if member and not self._is_here(member) else None

    def cannot_all_decisions(self) -> str | None:
        return None if self.cursor.entries else "nothing waits for you"

    def action_all_decisions(self) -> None:
        name = self.projects.current and self.projects.current.name
        if own := next((entry for entry in self.cursor.entries if entry.project == name), None):
            self.cursor.choose(own, by_hand=False)
        self.activate(self.list)

    def cannot_open(self) -> str | None:
        if self._answering:
            return super().cannot_open()
        if self._reading is None:
            return "it has not been read yet"
        project = self._reading.project
        return None if self._reading.ws else f"{project.name} cannot be read: {project.problem}"

    def hint_open(self) -> str:
        return super().hint_open() if self._answering else "go in"

    async def action_open(self) -> None:
        if self._answering:
            await super().action_open()
            return
        assert self.projects.current and self._reading and self._reading.ws
        if self._is_here(self.projects.current):
            await self.cockpit.show("overview")
        elif self._reading.ws.git_dir.is_dir():
            await self.cockpit.switch(self._reading.ws)

    async def action_back(self) -> None:
        if self.active in (self.table, *self.review.panes) and not (
            self.cursor.marks or self.review.diff.needle
        ):
            self.zoomed = False
            self.activate(self.list)
        else:
            await super().action_back()
