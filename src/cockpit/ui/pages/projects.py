"""Every project of the hub, and one inbox over them all."""

from textual.geometry import Region

from cockpit.hub.membership import Member
from cockpit.ui.drawing import documents, lines, project_rows
from cockpit.ui.drawing.lines import WIDE, Line, Paragraph, prose
from cockpit.ui.pages.inbox import Inbox
from cockpit.ui.pages.inbox_cursor import Waiting
from cockpit.ui.pages.page import Places, list_and_detail, stack
from cockpit.ui.pages.reports import level_sections
from cockpit.ui.panes.pane import FRAME, Pane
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
            key=lambda member: member,
            empty=lambda: "Reading the list…",
            moved=self._refresh,
            heading=lambda width: project_rows.heading(self._name_width, width),
        )
        self.about = Reader("Project")
        self.advice = Pane("More projects", lambda width, height: self._advice(width))
        self.feed = ProjectsFeed(lambda call: self.cockpit.call_later(call), self._news)
        self._described: Reading | None = None
        self._levels: dict[Member, list[Paragraph]] = {}
        self._refresh_is_due = False
        self.list.title, self.list.hides_cursor = "Inbox of all projects", True
        self.tab_stops = [self.projects, self.about, *self.tab_stops]
        self.panes = [*self.tab_stops, self.advice]
        self.list.active, self.projects.active, self.active = False, True, self.projects
        self.scopes = ("projects", "panes")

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

    def waiting(self) -> list[Waiting]:
        found = [
            Waiting(reading.ws, decision, member.name)
            for member in self.feed.members
            if (reading := self.feed.readings.get(member)) and reading.ws
            for decision in reading.project.decisions
        ]
        return sorted(found, key=lambda entry: entry.decision.at)

    def place(self, area: Region) -> Places:
        lone, listed = len(self.projects.items) == 1, max(len(self.projects.items), 1) + 1 + FRAME.height
        if self._answering:
            top, rest = area.split_horizontal(min(listed, area.height // 4) if area.height >= ROOMY else 0)
            return {**stack(top, (self.projects, top.height)), **super().place(rest)}
        height = min(listed, area.height * 3 // 5 if area.height >= ROOMY else area.height // 2)
        advice = len(self._advice(area.width - FRAME.width)) + FRAME.height if lone else 0
        top, rest = area.split_horizontal(height + advice)
        listing, detail = list_and_detail(rest, len(self.list.items), 0.36)
        if area.width >= WIDE:
            detail, listing = rest.split_vertical(area.width * 11 // 20)
        else:
            detail, listing = rest.split_horizontal(rest.height - listing.height)
        above = stack(top, (self.projects, height), (self.advice, advice))
        return {**above, self.about: detail, self.list: listing}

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

        def arrived(level: list[Paragraph]) -> None:
            self._levels[member] = [*level, lines.BLANK]
            if self._described is reading:
                show(True)

        show(bool(earlier and earlier.project.path == member.path))
        if reading.ws:
            self.cockpit.read(
                "level",
                lambda ws: documents.of(level_sections(ws)),
                arrived,
                failed=lambda why: arrived(prose(f"? Its level cannot be read: {why}", "warn")),
                ws=reading.ws,
            )

    def activate(self, pane: Pane) -> None:
        was = self._answering
        super().activate(pane)
        self.scopes = Inbox.scopes if self._answering else ("projects", "panes")
        self.list.hides_cursor = not self._answering
        if was != self._answering:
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

    def do_all_decisions(self) -> None:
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

    async def do_open(self) -> None:
        if self._answering:
            await super().do_open()
            return
        assert self.projects.current and self._reading and self._reading.ws
        if self._is_here(self.projects.current):
            await self.cockpit.show("overview")
        elif self._reading.ws.git_dir.is_dir():
            await self.cockpit.switch(self._reading.ws)

    async def do_back(self) -> None:
        if self.active in (self.table, self.evidence) and not self.cursor.marks:
            self.zoomed = False
            self.activate(self.list)
        else:
            await super().do_back()
