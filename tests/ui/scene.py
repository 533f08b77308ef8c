"""The demo's notebook part of the way through, for the snapshots that the demo itself cannot give.

The engine's own words and its list of loops are replaced, so that a picture changes only when the screen does.
"""

from cockpit.digest import contents
from cockpit.hub import export
from cockpit.model.clock import DAY
from cockpit.model.errors import BadInput
from cockpit.model.events import Note, ToolCall, ToolResult, Turn, Usage
from cockpit.model.evidence import Probe
from cockpit.model.records import MatrixRow, Row
from cockpit.model.results import Proposal
from cockpit.model.spend import Caps, Spent
from cockpit.operator.views import autonomy, evidence, overview, projects
from cockpit.operator.views.load import Load, Loads
from cockpit.operator.views.section import Section
from cockpit.operator.views.status import LoopStatus, Status
from cockpit.tasks.queue import Queue

KINDS = ("plan", "ship", "bypass", "budget", "question", "blocker", "table", "stall")
PROBES = [
    Probe("trunk_sync", "pass", "main is level with origin"),
    Probe("matrix", "pass", "the last row is 12m old"),
    Probe("deploy_lag", "fail", "3 commits are not deployed"),
    Probe("deploy_gate", "not set up", "add a command"),
    Probe("review_backlog", "pass", "1 candidate waiting"),
    Probe("ci", "pass", "the checks pass on the trunk"),
    Probe("headroom", "unknown", "no answer in 10s"),
]
DIFF = '''diff --git a/notes/commands/export.py b/notes/commands/export.py
new file mode 100644
index 0000000..6d47c26
--- /dev/null
+++ b/notes/commands/export.py
@@ -0,0 +1,7 @@
+"""Write the notes as CSV."""
+
+import csv
+
+def main(words: list[str]) -> None:
+    rows = csv.writer(sys.stdout, lineterminator="\\n")
+    rows.writerows([("id", "text"), *enumerate(store.load(), 1)])
diff --git a/notes/store.py b/notes/store.py
index 1111111..2222222 100644
--- a/notes/store.py
+++ b/notes/store.py
@@ -8,3 +8,3 @@ FILE = Path("notes.json")
 def load() -> list[str]:
-    return json.loads(FILE.read_text())
+    return json.loads(FILE.read_text()) if FILE.exists() else []  # a new notebook
 
'''  # noqa: W293
RECEIPT = """commit 064802242d83 on 6cc78338b348
convergent: export went from red to green
✓ step export: pass (was fail)
✓ check tests: pass
  metric store_reads: 52 → 52 (same)
  metric examples_pct: 25 → 40 (better)
evaluator: ACCEPT Exported an empty notebook, and one with commas."""
REFUSED = """regressive: size went from green to red
✗ check size: fail (was pass) – 212 lines, over 200
? check lint: unknown – timed out
! it changes a file that steers the checks"""
EVIDENCE = {
    "ship": [Section("Diff", DIFF, "diff"), Section("Receipt", RECEIPT, "receipt")],
    "bypass": [Section("Look closely", REFUSED, "marked"), Section("Diff", DIFF, "diff")],
}
DECISIONS = [
    ("`notes count` prints how many notes there are", "Build it.", ""),
    ("`notes export` writes CSV", "Land it on main.", ""),
    ("Show the most common words: bypass size?", "Leave size out of the verdict.", "The word list is data."),
    ("Import notes: out of budget for money", "Allow $4.00 for one run.", "It spent $2.00 of $2.00."),
    ("Should a pinned note keep its number?", "Renumber the notes.", "Scripts may rely on the numbers."),
    ("The agent is not logged in", "Go on, once you have logged in.", "The agent said: 401."),
    ("2 proposals from the analyst", "Apply the rows.", "The backlog goes from 7 to 9 tasks."),
    ("7 builds in a row with none accepted", "Let the loops go on.", "They cost $3.10."),
]
TASKS = [
    ("Add, list and search notes", "shipped"),
    ("Search without regard to case, reading the store once", "shipped"),
    ("Count the notes", "plan-review"),
    ("Export the notes as CSV", "ship-review"),
    ("Show the most common words", "parked"),
    ("Import notes from a text file", "parked"),
    ("Pin a note to the top", "building"),
    ("Remove a note", "queued"),
    ("Move the store to a database server", "dropped"),
]
REPEAT = [
    ToolCall(tool="bash", args={"command": "python3 -m notes pin 2"}),
    ToolResult(error=True, output="unknown command: pin\nusage: notes COMMAND"),
]
LOG = [
    Note(topic="choice", text="build t7 (Pin a note to the top), because its plan is approved"),
    Turn(text="I will see how the other commands are laid out, then add `pin`."),
    ToolCall(tool="read", args={"path": "notes/commands/add.py"}),
    ToolResult(output='"""Add a note."""\n\nfrom notes import store'),
    Usage(input_tokens=4000, output_tokens=600, cost=0.02),
    *REPEAT * 3,
    Note(topic="nudge", text="You seem to be stuck: the same call failed 3 times. Change course."),
    Turn(text="I kept running a command that does not exist yet."),
    ToolCall(tool="write", args={"path": "notes/commands/pin.py", "content": "def main(words): ..."}),
    ToolResult(output="wrote notes/commands/pin.py"),
]
LEVEL = [
    Section(
        "Level",
        "L1, you approve each plan and each ship\nThe figures support L1, and your ceiling is L3.\n"
        "Coverage: 50% (1 of 2 layers proven)\nEscalation rate: 0.33 (1 stop in the last 3 tasks)",
    ),
    Section("L2 needs", "- coverage of 80% (now 50%)\n- 2 more shipped tasks"),
    Section("Layers", "✓ store: tests went red on 2026-03-12, at 6cc78338b3\n✗ cli: no proof yet", "receipt"),
]
TRAIL = ["probe: ci: pass", "choice: build t7, because its plan is approved", "run: builder, effort medium"]


def fix_words(patch, stage, loops, *, supervisor=True, probes=PROBES, notices=()):
    def status(ws):
        return Status("main", "", False, supervisor, True, 0, loops, probes, list(notices), level=1)

    def of_decision(ws, one, whole):
        told = [Section("Approving means", one.proposal), Section("Why", one.detail)]
        told += [Section(f"Row {row.id}: {row.proposal.title}", row.proposal.evidence) for row in one.rows]
        return [section for section in told if section.text] + EVIDENCE.get(one.kind, [])

    patch.setattr(overview, "status", status)
    patch.setattr(projects.status, "loops", lambda ws: loops)
    patch.setattr(autonomy, "sections", lambda now, needs_first: LEVEL)
    patch.setattr(evidence, "of_decision", of_decision)
    patch.setattr(evidence, "of_task", lambda ws, task: [Section("Task", task.text)])
    patch.setattr(evidence, "of_fire", lambda fire: [Section("Audit trail", "\n".join(fire.trail))])
    patch.setattr(Queue, "waits_for", lambda queue, task: "your answer" if task.state == "parked" else None)
    patch.setattr(Loads, "measure", lambda loads, fires: {fire.id: Load(0.12, 48e6) for fire in fires})


def empty(patch, stage):
    loops = [LoopStatus(name, "idle", "has not fired yet") for name in ("implementer", "reviewer", "analyst")]
    loops.append(LoopStatus("tester", "off", "say how to start the product"))
    probes = [Probe(probe.name, "unknown", "no loop has fired yet") for probe in PROBES]
    fix_words(patch, stage, loops, supervisor=False, probes=probes, notices=["the product is not measured"])


def busy(patch, stage, *, crowded=False):
    now, ledger = stage.now, stage.ledger
    overview.BANNER.set(ledger, "demo: a scripted agent, not a model")
    for title, state in TASKS:
        stage.task(title, state, ended=now - 3600 if state in ("shipped", "dropped") else None)
    cells = zip([52, 52, 52, 31, 2, 2, 4, 2], [25, 40, 50, 57, 71, 71, 75, 80], strict=True)
    endings = [("convergent", "a step went from red to green"), ("regressive", "size went from green to red")]
    endings += [("explicitly-neutral", "the evaluator accepted it"), ("drifting-neutral", "nothing moved")]
    for n, (reads, examples) in enumerate(cells):
        ago, (verdict, reason) = (7 - n) * 0.7 * DAY + 4000, endings[n % 4]
        loop, work = ("reviewer", "review") if n % 4 == 2 else ("implementer", "build")
        spent = Spent(9, 41_000, 95, 0.3 + 0.25 * (n % 3), 4)
        facts = {"task": f"t{1 + n // 4}", "agent": "default", "model": "scripted", "spent": spent}
        stage.fire(loop, ago=ago, stage=work, verdict=verdict, reason=reason, **facts)
        row = {"behaviours": float(n), "store_reads": float(reads), "examples_pct": float(examples)}
        row |= {"grade:basics": "CB"[n - 6]} if n >= 6 else {}
        ledger.matrix.add(
            MatrixRow(f"{n * 2654435761 + 0xA1B2C3D4:x}", row, f"t{n} landed", at=now - ago + 60)
        )
    facts |= {"task": "t7", "spent": Spent(33, 86_000, 140, 0.74, 6), "trail": TRAIL, "nudges": 1}
    facts["caps"] = Caps(40, 200_000, 600, 2, 30)
    signals = {"identical-call": "`python3 -m notes pin 2` ran 3 times"}
    fire = stage.fire(events=LOG, ago=150, running=True, doing="builder", signals=signals, **facts)
    for n, (kind, (title, proposal, detail)) in enumerate(zip(KINDS, DECISIONS, strict=True)):
        rows = [
            Row("1", Proposal("Give the help command an example", "It counts in examples_pct.")),
            Row("2", Proposal("Move the store to a database server", "The file is rewritten whole.")),
        ]
        facts = {
            "task": f"t{n + 3}" if n < 5 else None,
            "rows": rows * (kind == "table"),
            "at": now - 900 + 60 * n,
        }
        stage.ask(title, kind, proposal=proposal, detail=detail, hash=f"{n}f3c9a1be47d", **facts)
    loops = [
        LoopStatus("implementer", "running", "check 2 of 3: size", "t7", fire.id),
        LoopStatus("reviewer", "idle", "the evaluator accepted it", None, "f7", now + 1500),
        LoopStatus("analyst", "paused"),
        LoopStatus("tester", "off", "say how to start the product"),
    ]
    more = ("checks", "digest", "sweep", "dream", "changelog", "licences") * crowded
    loops += [LoopStatus(name, "idle", "has not fired yet", None, None, now + 9 * 3600) for name in more]
    fix_words(patch, stage, loops, notices=["L1 is in force, below your ceiling of L3"] * crowded)


def several(patch, stage, shop, blog, archive):
    """A hub, a project at work, a paused one and one that is gone."""
    empty(patch, stage)
    idle, open_at = projects.status.loops(stage.ws), contents.membership.open_at
    shop.supervise()
    shop.task("Take card payments", "shipped", ended=shop.now - 3600)
    shop.fire(agent="default", spent=Spent(9, 41_000, 95, 1.37, 4))
    for ago, reads in ((2 * DAY, 52.0), (3600, 2.0)):
        shop.ledger.matrix.add(MatrixRow("a1b2c3d4", {"store_reads": reads}, at=shop.now - ago))
    shop.ask(
        "Refund a payment: bypass size?",
        "bypass",
        proposal="Leave size out of the verdict.",
        hash="0f3c9a1be47d",
        at=shop.now - 900,
    )
    blog.ask("Should drafts be listed?", proposal="List them last.", hash="1f3c9a1be47d", at=blog.now - 300)
    blog.ws.stop_file.touch()
    loops = {"shop": [LoopStatus("implementer", "running", "check 2 of 3: size", "t7"), *idle[1:]]}

    def unless_gone(path, clock):
        if path == str(archive.root):
            raise BadInput("~/archive is not a folder; check the path")
        return open_at(path, clock)

    patch.setattr(contents.membership, "open_at", unless_gone)
    patch.setattr(projects.status, "loops", lambda ws: loops.get(ws.root.name, idle))
    patch.setattr(projects.levels, "level", lambda ws: 1)
    patch.setattr(export, "notice", lambda ws: "")
