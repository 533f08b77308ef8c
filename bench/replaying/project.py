"""The scratch repository that cockpit works on, and all that its operator does there."""

import json
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from typing import Any

import tomli_w

from replaying.brief import Brief, Shared
from replaying.commands import cockpit, git, git_paths
from replaying.upstream import Table, Upstream

BENCH = Path(__file__).resolve().parents[1]
CONFIG = "cockpit.toml"
OTHER_LOOPS = ("analyst", "tester", "sweep", "dream")  # whose agents have no part in a task


class Project:
    def __init__(self, scratch: Path, upstream: Upstream) -> None:
        self.root, self.upstream = scratch / "project", upstream
        self.shared = Shared(scratch / "shared")
        self.shared.folder.mkdir()
        self._saved = scratch / "saved-project"

    def start_at(self, commit: str) -> Table:
        """Make the repository anew, and return the config that `cockpit init` wrote for it."""
        shutil.rmtree(self.root, ignore_errors=True)
        self.root.mkdir()
        git(self.root, "init", "--quiet", "--initial-branch=main")
        self._fetch(commit)
        git(self.root, "reset", "--quiet", "--hard", commit)
        cockpit(self.root, "init", "--yes")
        return tomllib.loads((self.root / CONFIG).read_text())

    def config_text(self, config: Table) -> str:
        """`config` with the scripted agent, and with installs that count their runs."""
        agent = {
            "kind": "command",
            "command": [sys.executable, "-P", "-m", "replaying.agent", str(self.shared.folder)],
            "env": {"PYTHONPATH": str(BENCH)},
        }
        ours: Table = {
            "agents": {"default": agent},
            "box": {"read": [str(BENCH), str(self.upstream.folder)], "write": [str(self.shared.folder)]},
            "loops": {name: {"enabled": False} for name in OTHER_LOOPS},
        }
        if "setup" in config:
            ours["setup"] = f"{config['setup']} && echo setup >>{shlex.quote(str(self.shared.tally))}"
        if table := config.get("dependencies"):
            counted = f"{table['command']} && echo install >>{shlex.quote(str(self.shared.tally))}"
            ours["dependencies"] = table | {"command": counted}
        return tomli_w.dumps(config | ours)

    def commit_by_hand(self, files: dict[str, str]) -> None:
        """Commits these files and whatever is staged, if that changes anything."""
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)
        git(self.root, "add", "--force", "--", *files)
        if git_paths(self.root, "diff", "--cached", "--name-only"):
            git(self.root, "commit", "--quiet", "--message", "The operator's commit")

    def catch_up(self, commit: str, config: Table) -> None:
        """Bring the trunk to upstream's tree and to `config`."""
        self._fetch(commit)
        git(self.root, "read-tree", "--reset", "-u", commit)
        self.commit_by_hand({CONFIG: self.config_text(config)})

    def differences(self, commit: str) -> list[str]:
        """The files in which the trunk is not upstream's commit."""
        self._fetch(commit)
        paths = git_paths(self.root, "diff", "--no-renames", "--name-only", commit, "main")
        return [path for path in paths if path != CONFIG]

    def tip(self) -> str:
        return git(self.root, "rev-parse", "main").strip()

    def save(self) -> None:
        """The ledger is in the repository, so it is saved too. The package caches are not, and stay warm."""
        shutil.rmtree(self._saved, ignore_errors=True)
        shutil.copytree(self.root, self._saved, symlinks=True)

    def restore(self) -> None:
        shutil.rmtree(self.root)
        shutil.copytree(self._saved, self.root, symlinks=True)

    def doctor(self) -> str | None:
        """What keeps the trunk from being green, if anything does."""
        for result in self._json("doctor", statuses=(0, 1)):
            is_check = result["name"].startswith("check")
            if result["status"] == "fail" or (is_check and result["status"] != "pass"):
                return f"{result['name']}: {result.get('detail', '')}"
        return None

    def add_task(self, brief: Brief) -> str:
        self.shared.hand_over(brief)
        return cockpit(self.root, "task", "add", f"Replay {brief.commit[:10]}: {brief.subject}").strip()

    def run_until_idle(self) -> None:
        cockpit(self.root, "run", "--until-idle", statuses=(0, 3))

    def fire(self, loop: str) -> None:
        cockpit(self.root, "fire", loop, statuses=(0, 1))

    def approve_plan(self, task: str) -> bool:
        """False if no plan waits for the operator."""
        for decision in self.decisions(task):
            if decision["kind"] == "plan":
                cockpit(self.root, "approve", decision["id"], "--hash", decision["hash"], "--ship")
                return True
        return False

    def drop_open_tasks(self) -> None:
        """The follow-ups and repairs that cockpit added are among them."""
        while tasks := self._json("task", "list", "--open"):
            cockpit(self.root, "task", "drop", tasks[0]["id"])
        cockpit(self.root, "resume")

    def state(self, task: str) -> str:
        return next(str(one["state"]) for one in self._json("task", "list") if one["id"] == task)

    def last_verdict(self, task: str) -> str:
        return str(self._json("fires", "--task", task)[-1]["verdict"])

    def seconds_of(self, task: str) -> tuple[float, float]:
        """How long the task's agents ran, and how long its checks and steps did."""
        fires = self._json("fires", "--task", task)
        noted = [
            re.fullmatch(r"(check|step): .* in ([\d.]+)s", line) for fire in fires for line in fire["trail"]
        ]
        return sum(fire["spent"]["seconds"] for fire in fires), sum(
            float(found[2]) for found in noted if found
        )

    def decisions(self, task: str) -> list[Table]:
        return [decision for decision in self._json("inbox") if decision["task"] in (task, None)]

    def why_not_landed(self, task: str) -> str:
        """In cockpit's words: the last fire that was stopped, and the decision or the task that it waits for."""
        fires = self._json("fires", "--task", task)
        stopped = [fire for fire in fires if fire["stop"]] or fires
        shown = self._json("task", "show", task)
        # What the next run would be told begins with the fire's reason, and adds the evidence.
        reasons = [shown.get("feedback") or fire["reason"] for fire in stopped[-1:]]
        decisions = [self._json("inbox", decision["id"]) for decision in self.decisions(task)]
        # The kinds go first, since a long reason is cut short.
        reasons = [f"asks for a {one['kind']} decision" for one in decisions] + reasons
        reasons += [one.get("detail") or one["title"] for one in decisions if one["kind"] != "plan"]
        if not decisions and not any(fire["stop"] for fire in fires):
            reasons.append(shown.get("waiting"))
        return "; ".join(filter(None, reasons))

    def _fetch(self, commit: str) -> None:
        git(self.root, "fetch", "--quiet", "--update-shallow", str(self.upstream.folder), commit)

    def _json(self, *words: str, statuses: tuple[int, ...] = (0,)) -> Any:
        return json.loads(cockpit(self.root, *words, "--json", statuses=statuses))
