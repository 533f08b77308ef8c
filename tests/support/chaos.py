"""Kills fires and supervisors over a workload of several tasks, and checks what must hold all the same.

`python -m support.chaos KILLS`, from tests/, is the long run; the test suite does a short one.
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from cockpit.model.effects import RaiseCeiling
from cockpit.supervisor import firing
from cockpit.tasks import claims
from cockpit.tasks.budget import spending
from cockpit.workspace.workspace import Workspace
from support.project import Project, wait_for

TASKS = ("red", "green", "blue", "cyan", "pink", "teal")
CEILING = 0.5  # leaves room for four builders at first, and for fewer as the day goes on
WHICH = """name=$(grep -Eo 'Paint it [a-z]+' "$prompt" | head -1 | cut -d' ' -f3);"""
PLANNER = (
    WHICH
    + """echo "grep -q done $name.txt" >tests/test_$name.sh
echo '{"objective": "Paint it '$name'", "verify": [{"command": "sh tests/test_'$name'.sh"}]}' >$COCKPIT_RESULT"""
)
# Each edit is entered in a list only once it is on the disk.
BUILDER = (
    WHICH
    + """exec 9>"$SHARED/$name.lock"; flock -w 0.2 9 || touch "$SHARED/two-builders"
setsid sleep 600 >/dev/null 2>&1 &
for part in 1 2 3; do
    edit=$name-$number-$part; echo x >$edit; echo $edit >>"$SHARED/edits"
    echo '{"type": "usage", "input_tokens": 100, "cost": 0.01}'; sleep 0.05
done; echo done >$name.txt"""
)


class Workload:
    def __init__(self, project):
        self.project, self.spent = project, 0
        project.configure(
            f"[loops.implementer]\nparallel = 4\n[budget]\ntask_runs = 40\ncost = 0.1\ndaily_cost = {CEILING}"
        )
        project.script(planner=PLANNER, builder=BUILDER)
        for name in TASKS:
            project.add(f"Paint it {name}")
        (project.root / "README.md").write_text("The operator's own edit")
        (project.root / "untracked").write_text("Also theirs")
        self.start = project.tip

    def approve(self):
        """The planned approvals, raises of the day's ceiling and nothing else: the work has to finish unaided."""
        for decision in self.project.inbox():
            is_ceiling = isinstance(decision.effect, RaiseCeiling)
            assert decision.kind in ("plan", "ship") or is_ceiling, (decision, self.project.story())
            self.project.cli("approve", decision.id, "--hash", decision.hash, status=None)

    def done(self):
        return self.project.ws.ledger.tasks.count(state="shipped") == len(TASKS)

    def check(self):
        project = self.project
        # The other loops go on writing, and fsck complains of what appears while it reads. Damage would stay.
        fsck = ["git", "-C", project.root, "fsck", "--no-dangling"]
        assert any(subprocess.run(fsck, capture_output=True).returncode == 0 for _ in range(5))
        landed = check_trunk(project, self.start)
        assert (project.root / "README.md").read_text() == "The operator's own edit"
        assert (project.root / "untracked").read_text() == "Also theirs"
        spent = sum(fire.spent.cost or 0 for fire in project.fires())
        assert spent >= self.spent - 1e-9
        self.spent = spent
        with project.ws.ledger.transaction():
            today = spending.days(project.ws, "default")["cost"]
            tasks = [fire.task for fire in claims.live_fires(project.ws) if fire.task]
        assert today.spent + today.reserved <= today.ceiling + 1e-9, today
        assert len(tasks) == len(set(tasks)) and not (project.shared / "two-builders").exists()
        return landed

    def check_end(self):
        project = self.project
        assert len(self.check()) == len(TASKS) and project.git("fsck", "--no-dangling") == ""
        assert set((project.shared / "edits").read_text().split()) <= set(project.git("ls-files").split())
        assert project.git("status", "--porcelain").split() == ["M", "README.md", "??", "untracked"]
        assert all(fire.verdict for fire in project.fires()) and project.processes() == []
        assert project.git("worktree", "list").count("\n") == 0 and not list(
            project.ws.work_dir.glob("trees/*")
        )


def check_trunk(project, start):
    """Every commit of cockpit's has a green receipt and an approval, and no task has landed twice."""
    tasks = []
    for commit in project.git("rev-list", "--author=cockpit", f"{start}..main").split():
        candidate = project.ws.ledger.candidates.last(commit=commit)
        receipt, plan = candidate.receipt, project.ws.ledger.plans.get(candidate.plan)
        bypassed = {bypass.check for bypass in candidate.bypasses}
        assert (receipt.commit, receipt.parent) == (commit, project.git("rev-parse", f"{commit}^"))
        assert receipt.steps and all(
            r.status == "pass" or r.name in bypassed for r in (*receipt.steps, *receipt.checks)
        )
        assert candidate.review.verdict == "ACCEPT" and plan.approval.hash == plan.hash
        approved = project.ws.ledger.decisions.where(status="approved", kind="ship")
        assert plan.ship or candidate.hash in [decision.hash for decision in approved]
        assert "approved by" in project.git("notes", "--ref=cockpit", "show", commit)
        tasks.append(candidate.task)
    assert len(tasks) == len(set(tasks))
    return tasks


def kill_at_random(project, seed, kills):
    """Returns how many kills there were time for."""
    chance, workload, done = random.Random(seed), Workload(project), 0
    supervisor, moment = project.spawn("run"), time.monotonic() + chance.uniform(0, 1)
    deadline = time.monotonic() + 300
    while not workload.done():
        assert time.monotonic() < deadline, project.story()
        workload.approve()
        time.sleep(0.01)
        if done == kills or time.monotonic() < moment:
            continue
        fires = _killable_fires(project)
        choices = [
            chance.sample(fires, len(fires))[:1],
            fires[-1:],
            fires,
            [*fires, supervisor],
            [supervisor],
        ]
        victims = chance.choice(choices) or [supervisor]
        # The launcher's children are fires, which outlive it.
        killed_fires = [victim for victim in victims if victim.pid in {fire.pid for fire in project.fires()}]
        children = [child for victim in killed_fires for child in _children(victim)]
        for victim in victims:
            with contextlib.suppress(psutil.Error):
                victim.kill()
        wait_for(lambda children=children: not any(map(_alive, children)), "a killed fire's processes to end")
        if supervisor in victims:
            supervisor.wait()
            supervisor = project.spawn("run")
        workload.check()
        done, moment = min(kills, done + len(victims)), time.monotonic() + chance.uniform(0, 1)
    supervisor.kill()
    supervisor.wait()
    assert project.run("run", "--until-idle").status == 0
    project.fire("reviewer")
    wait_for(lambda: not project.processes(), "every process to end")
    workload.check_end()
    return done


def _killable_fires(project):
    """Spares every fire once a task has crashed twice, since a third crash goes to the operator by design."""
    worn = any(task.tally.retries.get("crash", 0) >= 2 for task in project.ws.ledger.tasks.where())
    found = []
    for process in [] if worn else project.processes():
        with contextlib.suppress(psutil.Error):
            if "--supervised" in process.cmdline():
                found.append(process)
    return found


def _children(process):
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def _alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def fire_and_die(project, loop, fatal):
    """One fire, in a process that is killed at the first SQL statement for which `fatal` is true."""
    project.ws.close()  # SQLite's locks must not cross a fork
    if (pid := os.fork()) == 0:
        try:
            ws = Workspace(project.root, project.clock)
            ws.ledger.db.set_trace_callback(lambda sql: fatal(sql) and os.kill(os.getpid(), signal.SIGKILL))
            firing.fire(ws, loop)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(pid, 0)[1])


if __name__ == "__main__":
    wanted, total, seed = int(sys.argv[1]), 0, int(sys.argv[2]) if sys.argv[2:] else 0
    while total < wanted:
        with tempfile.TemporaryDirectory() as folder:
            os.environ.clear()
            os.environ.update(HOME=f"{folder}/home", PATH="/usr/bin:/bin", LANG="C.UTF-8")
            Path(folder, "home").mkdir()
            project = Project(Path(folder, "repo"))
            try:
                total += kill_at_random(project, seed, wanted - total)
            finally:
                project.close()
        print(f"seed {seed}: all held; {total} kills so far", flush=True)
        seed += 1
