"""The monthly dream rewrites the memory file and nothing else. The rewrite is a candidate like any other."""

from msgspec import Struct

from cockpit.hub.digest import DREAM
from cockpit.loops import jobs, prompting
from cockpit.loops.frame import Frame
from cockpit.loops.jobs import has_work
from cockpit.loops.runs import Run, run_agent
from cockpit.model.hashes import sha256
from cockpit.model.outcome import Outcome
from cockpit.model.records import Work
from cockpit.rules import memory
from cockpit.tasks import backlog, prepared
from cockpit.workspace import diffs, snapshot, worktree

__all__ = ["has_work", "run"]

LESSONS = 60


class Dreamt(Struct):
    """What the last dream has dealt with."""

    texts: list[str] = []  # hashes of the memory as it found it and as it left it
    lesson: int = 0


def run(frame: Frame) -> Outcome:
    ws, tip, path = frame.ws, frame.ws.tip(), frame.ws.config.hub.memory
    jobs.begin(frame)
    before, last = ws.git.text(tip, path) or "", ws.ledger.fact("dreamt", Dreamt) or Dreamt()
    lessons = ws.ledger.messages.where("kind = 'lesson' AND id > ?", last.lesson, last=LESSONS)
    if waiting := ws.ledger.tasks.last(f"key = ? AND {backlog.OPEN}", DREAM):
        return Outcome("explicitly-neutral", f"its last rewrite, {waiting.id}, has not landed yet")
    noted = any(line.strip() and not line.startswith("#") for line in before.splitlines())
    if not lessons and not (noted and (frame.requested or sha256(before) not in last.texts)):
        return Outcome("explicitly-neutral", "there is nothing new to remember")
    if hold := jobs.put_off(frame):
        return Outcome("explicitly-neutral", hold)
    frame.record.stage = "dream"
    dreamed, tree = _dream(frame, tip, path, [lesson.text for lesson in lessons])
    if not dreamed.counts:
        jobs.put_off(frame)
        return frame.setback(dreamed.stopped())
    touched, entry = diffs.paths(ws.git, tip, tree), ws.git.entries(tree, path).get(path)
    after = ws.git.text(tree, path) if entry and entry.mode.startswith("100") else None
    if (touched or after) and (fault := memory.fault(path, touched, after)):
        return Outcome("explicitly-neutral", f"the rewrite was refused: {fault}", "check-failed")
    after = after or ""
    reason = (
        _offer(frame, tip, tree, memory.change(before, after)) if touched else "the memory stays as it is"
    )
    newest = int(lessons[-1].id[1:]) if lessons else last.lesson
    ws.ledger.remember("dreamt", Dreamt([sha256(before), sha256(after)], newest))
    return Outcome("explicitly-neutral", reason)


def _offer(frame: Frame, tip: str, tree: str, change: str) -> str:
    work = Work(tip, frame.ws.git.commit(tree, tip, "Rewrite the memory", frame.loop))
    why = "a rewrite of the memory file, not a change to the product"
    task = prepared.offer(frame.ws, f"Rewrite the memory: {change}", why, work, frame.loop, DREAM)
    return f"{task.id} rewrites the memory: {change}"


def _dream(frame: Frame, tip: str, path: str, lessons: list[str]) -> tuple[Run, str]:
    """The run, and the tree that it left."""
    sections = {"The memory file": path, "New lessons": "\n".join(f"- {lesson}" for lesson in lessons)}
    with worktree.checkout(frame.ws, tip, "planner", frame) as tree:
        (tree.path / ".cockpit").mkdir(exist_ok=True)
        prompt = prompting.compose(frame, tree, "dream", sections)
        snapshot.begin(tree)
        snapshot.saved(tree)  # a dream that is cut short is dreamt again, not resumed
        dreamed = run_agent(
            frame,
            tree,
            "dream",
            "dream",
            prompt,
            refusal=lambda other: None if other == path else f"only {path} may change",
        )
        return dreamed, snapshot.take(tree)
