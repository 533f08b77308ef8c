"""Every project of the hub, and one inbox over them all."""

from textual.geometry import Region

from cockpit.hub.membership import Member
from cockpit.ui import board, documents, lines
from cockpit.ui.fleet import Fleet, Seen
from cockpit.ui.lines import Line
from cockpit.ui.pages.autonomy import level_sections
from cockpit.ui.pages.inbox import Inbox
from cockpit.ui.pages.page import WIDE, Places, list_and_detail, stack
from cockpit.ui.panes.pane import FRAME, Pane
from cockpit.ui.panes.reader import Paragraph, Reader, prose
from cockpit.ui.panes.rows import Rows
from cockpit.ui.tray import Waiting

ROOMY = 30  # rows from which the projects stay in view beside a decision


class Projects(Inbox):
    def __init__(self) -> None:
        super().__init__()
        self.board = Rows[Member](
            "Projects",
            lambda member: member,
            self._project_row,
            empty=lambda: "Reading the list…",
            moved=self._refresh,
            heading=lambda width: board.heading(self._names, width),
        )
        self.about = Reader("Project")
        self.advice = Pane("More projects", lambda width, height: self._advice(width))
        self.fleet = Fleet(lambda call: self.cockpit.call_later(call), self._news)
        self._described: Seen | None = None
        self._levels: dict[Member, list[Paragraph]] = {}
        self._due = False
        self.list.title, self.list.quiet = "Inbox of all projects", True
        self.stops = [self.board, self.about, *self.stops]
        self.panes = [*self.stops, self.advice]
        self.list.active, self.board.active, self.active = False, True, self.board
        self.scopes = ("projects", "panes")

    @property
    def _answering(self) -> bool:
        return self.active not in (self.board, self.about)

    @property
    def in_view(self) -> bool:
        return super().in_view and self._answering

    @property
    def _seen(self) -> Seen | None:
        return self.fleet.seen.get(self.board.current) if self.board.current else None

    @property
    def _names(self) -> int:
        return max(7, min(max(len(member.name) for member in self.board.items), self.board.room.width // 4))

    def waiting(self) -> list[Waiting]:
        found = [
            Waiting(seen.ws, decision, member.name)
            for member in self.fleet.members
            if (seen := self.fleet.seen.get(member)) and seen.ws
            for decision in seen.project.decisions
        ]
        return sorted(found, key=lambda entry: entry.decision.at)

    def place(self, area: Region) -> Places:
        lone, listed = len(self.board.items) == 1, max(len(self.board.items), 1) + 1 + FRAME.height
        if self._answering:
            top, rest = area.split_horizontal(min(listed, area.height // 4) * (area.height >= ROOMY))
            return {**stack(top, (self.board, top.height)), **super().place(rest)}
        height = min(listed, area.height * 3 // 5 if area.height >= ROOMY else area.height // 2)
        advice = (len(self._advice(area.width - FRAME.width)) + FRAME.height) * lone
        top, rest = area.split_horizontal(height + advice)
        listing, detail = list_and_detail(rest, len(self.list.items), 0.36)
        if area.width >= WIDE:
            detail, listing = rest.split_vertical(area.width * 11 // 20)
        else:
            detail, listing = rest.split_horizontal(rest.height - listing.height)
        return {
            **stack(top, (self.board, height), (self.advice, advice)),
            self.about: detail,
            self.list: listing,
        }

    def _advice(self, width: int) -> list[Line]:
        return lines.wrapped(lines.paragraphs(board.LONE, "muted"), width)

    def _project_row(self, member: Member, width: int) -> Line:
        seen = self.fleet.seen.get(member)
        return board.row(member.name, seen and seen.project, self._is_here(member), self._names, width)

    def _is_here(self, member: Member) -> bool:
        return member.state_dir == str(self.cockpit.ws.state_dir)

    def update(self) -> None:
        fleet, first = self.fleet, not self.board.items
        fleet.watch(self.cockpit.ws)
        self.board.show(fleet.members)
        if first:
            self.board.select(next(filter(self._is_here, fleet.members), None))
        read = [seen.project for seen in fleet.seen.values()]
        self.board.note = board.sums(read, len(fleet.members)) if fleet.members else []
        if not self._answering:  # no decision is on screen, so the cursor waits at the oldest
            self.tray.choose(None, sought=False)
        super().update()
        self._describe()
        self.call_after_refresh(fleet.follow, self.cockpit.ws)  # the names are painted first

    def leave(self) -> None:
        self.fleet.rest()
        super().leave()

    def on_unmount(self) -> None:
        self.fleet.rest()

    def _news(self) -> None:
        """Twenty projects that report together cost one repaint."""
        if not self._due:
            self._due = True
            self.cockpit.call_later(self._refresh)

    def _refresh(self) -> None:
        self._due = False
        if self.cockpit.page is self:
            self.cockpit.hear(
                *((seen.ws, seen.project.decisions) for seen in self.fleet.seen.values() if seen.ws)
            )
            self.update()
            self.cockpit.redraw()

    def _describe(self) -> None:
        member, seen, earlier = self.board.current, self._seen, self._described
        self._described, self.about.title = seen, member.name if member else "Project"
        if member is None or seen is None:
            self.about.show(prose("Reading…", "muted"))
            return
        if seen is earlier:
            return

        def show(keep_place: bool) -> None:
            more = [*self._levels.get(member, []), *board.activity(seen.project)] if seen.ws else []
            self.about.show([*board.trouble(seen.project), *more], keep_place=keep_place)

        def arrived(level: list[Paragraph]) -> None:
            self._levels[member] = [*level, Paragraph([])]
            if self._described is seen:
                show(True)

        show(bool(earlier and earlier.project.path == member.path))
        if seen.ws:
            self.cockpit.read(
                "level",
                lambda ws: documents.of(level_sections(ws)),
                arrived,
                failed=lambda why: arrived(prose(f"? Its level cannot be read: {why}", "warn")),
                ws=seen.ws,
            )

    def activate(self, pane: Pane) -> None:
        was = self._answering
        super().activate(pane)
        self.scopes = Inbox.scopes if self._answering else ("projects", "panes")
        self.list.quiet = not self._answering
        if was != self._answering:
            Inbox.leave(self)
            self._show()

    def _nothing(self) -> str:
        return "Plans, finished work and questions from every project come here."

    def elsewhere(self) -> str | None:
        member, entry = self.board.current, self.tray.current
        if self._answering:
            return entry.project if entry and entry.ws.root != self.cockpit.ws.root else None
        return member.name if member and not self._is_here(member) else None

    def cannot_all_decisions(self) -> str | None:
        return None if self.tray.entries else "nothing waits for you"

    def do_all_decisions(self) -> None:
        name = self.board.current and self.board.current.name
        if own := next((entry for entry in self.tray.entries if entry.project == name), None):
            self.tray.choose(own, sought=False)
        self.activate(self.list)

    def cannot_open(self) -> str | None:
        if self._answering:
            return super().cannot_open()
        if self._seen is None:
            return "it has not been read yet"
        return (
            None
            if self._seen.ws
            else f"{self._seen.project.name} cannot be read: {self._seen.project.problem}"
        )

    def hint_open(self) -> str:
        return super().hint_open() if self._answering else "go in"

    async def do_open(self) -> None:
        if self._answering:
            await super().do_open()
            return
        assert self.board.current and self._seen and self._seen.ws
        if self._is_here(self.board.current):
            await self.cockpit.show("overview")
        elif self._seen.ws.git_dir.is_dir():
            await self.cockpit.switch(self._seen.ws)

    async def do_back(self) -> None:
        if self.active in (self.table, self.evidence) and not self.tray.marks:
            self.zoomed = False
            self.activate(self.list)
        else:
            await super().do_back()
