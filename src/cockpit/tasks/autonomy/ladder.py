"""The autonomy levels: which one the project's track record earns, and what each may approve."""

from collections.abc import Sequence
from typing import NamedTuple

from cockpit.config.schema import WINDOW, Levels
from cockpit.model.contract import Contract
from cockpit.model.text import count

TOP = 4
MEANS = (
    "unassessed: you approve each plan and each ship, and answer every replan",
    "supervised: you approve each plan and each ship, and answer every replan",
    "you approve a task's first plan, and the rest runs unattended",
    "you define the task, and the rest runs unattended",
    "you approve a milestone, which cockpit splits into tasks",
)


class Requirements(NamedTuple):
    coverage: float
    tasks: int
    rate: float


def _requirements(levels: Levels, level: int) -> Requirements:
    if level == 2:
        return Requirements(levels.l2_coverage, levels.l2_tasks, levels.l2_rate)
    return Requirements(levels.l3_coverage, levels.l3_tasks, levels.l3_rate)


class Entry(NamedTuple):
    """One task or stall in the project's history. Entries are ordered by when they ended, with open tasks last."""

    at: float
    counts: bool  # whether it counts as a shipped task; if not, only its `stops` are counted
    stops: int
    reverted: bool = False


class Figures(NamedTuple):
    layers: int
    proven: int
    stray: int  # source files outside every layer
    tasks: int
    stops: int
    held: int

    @property
    def coverage(self) -> float:
        return self.proven / self.layers if self.layers else 0

    @property
    def rate(self) -> float | None:
        return self.stops / self.tasks if self.tasks else None


def window(history: Sequence[Entry]) -> tuple[int, int]:
    """Returns `(tasks, stops)`: the latest shipped tasks, at most `WINDOW`, and all the stops in the same period."""
    tasks = stops = 0
    for entry in reversed(history):
        if entry.counts and tasks == WINDOW:
            break
        tasks, stops = tasks + entry.counts, stops + entry.stops
    return tasks, stops


def held(history: Sequence[Entry], covered_since: float, levels: Levels) -> int:
    """Returns how many of the latest tasks in a row shipped, unreverted, while L3's requirements stayed met."""
    streak = 0
    for end in range(len(history), 0, -1):
        entry = history[end - 1]
        if streak == levels.l4_tasks or entry.reverted or entry.at < covered_since:
            break
        if entry.counts or entry.stops:
            if not (_steady(history[:end], levels) and _steady(history[: end - 1], levels)):
                break
            streak += entry.counts
    return streak


def _steady(history: Sequence[Entry], levels: Levels) -> bool:
    return not _window_lacks(_requirements(levels, 3), *window(history))


def supported(figures: Figures, levels: Levels) -> int:
    return next((level - 1 for level in range(1, TOP + 1) if lacks(level, figures, levels)), TOP)


def lacks(level: int, figures: Figures, levels: Levels) -> list[str]:
    """Returns what `level` still needs, beyond what the level below it needs."""
    if level == 1:
        if not figures.layers:
            return ["layers: map each part of the project to its check under [layers]"]
        outside = f"a layer for {count(figures.stray, 'source file')} outside every layer"
        return [outside] if figures.stray else []
    if level == TOP:
        more = f"L3 held for {count(levels.l4_tasks, 'task')} with no revert (now {figures.held})"
        return [more] if figures.held < levels.l4_tasks else []
    needed = _requirements(levels, level)
    proven = f"{figures.proven} of {count(figures.layers, 'layer')} proven"
    coverage = f"coverage of {needed.coverage:.0%} (now {proven})"
    found = [coverage] if figures.coverage < needed.coverage else []
    return found + _window_lacks(needed, figures.tasks, figures.stops)


def _window_lacks(needed: Requirements, tasks: int, stops: int) -> list[str]:
    found = [f"{needed.tasks} of your tasks shipped (now {tasks})"] if tasks < needed.tasks else []
    if tasks and stops / tasks > needed.rate:
        found.append(f"an escalation rate up to {needed.rate} (now {stops / tasks:.2f})")
    return found


def asks_more(contract: Contract, approved: Contract | None) -> bool:
    """Whether `contract` unlocks more files than the last `approved` revision, or newly calls itself neutral."""
    unlocked, neutral = (approved.unlocks, approved.neutral) if approved else ([], "")
    # Order matters among globs, since one that starts with `!` takes back part of those before it.
    narrower = set(contract.unlocks) <= set(unlocked) and not any(glob[:1] == "!" for glob in unlocked)
    return not (narrower or contract.unlocks == unlocked) or bool(contract.neutral and not neutral)
