"""What workers cost the home machine, and what more of them bring. Run it under `tests/offline`."""

import contextlib
import os
import random
import resource
import time
from pathlib import Path

import psutil
from engine import main, report

from support.cluster import Cluster
from support.project import ACCEPT, Project

QUIET = {name: {"enabled": False} for name in ("analyst", "checks", "digest", "sweep", "dream")}
AGENT = f"""name=$(sed -n 's/^objective = "Add \\(.*\\)"$/\\1/p' | head -1)
sleep "$1"
if [ "$COCKPIT_ROLE" = builder ]; then echo done >"$name.txt"; else {ACCEPT}fi
"""


def make_project(folder, cluster, *, run=0, suite=0, parallel=1, files=0):
    rng = random.Random(files)
    config = {
        "ahead": 100,
        "agents": {"default": {"kind": "command", "command": ["sh", "agent.sh", str(run)]}},
        "checks": {"tests": f"sleep {suite}; for test in tests/test_*.sh; do sh $test || exit; done"},
        "loops": {**QUIET, "implementer": {"parallel": parallel}, "reviewer": {"parallel": parallel}},
        "budget": {"daily_cost": 1000, "daily_tokens": 10**9},
        "box": {"write": []},
    }
    if cluster:
        config["workers"] = {"ray": cluster.address, "memory": "100MB"}
    project = Project(folder, config, files={"agent.sh": AGENT})
    for number in range(files):
        (project.root / f"src/{number // 100}").mkdir(parents=True, exist_ok=True)
        (project.root / f"src/{number // 100}/{number}.txt").write_text(rng.randbytes(500).hex())
    if files:
        project.git("add", "src")
        project.git("commit", "-qm", "Many files")
    return project


def approved(cluster, project, names):
    ids = [project.add_contract(name) for name in names]
    cluster.run(project, "run", "--until-idle", timeout=1800)
    project.approve("plan", "--ship")
    return ids


def ship(cluster, project, ids):
    cluster.run(project, "run", "--until-idle", timeout=1800)
    assert {project.state(id) for id in ids} == {"shipped"}, project.story()


@contextlib.contextmanager
def started(folder, name):
    (folder / name).mkdir()
    with contextlib.closing(Cluster(folder / name, folder)) as cluster:
        cluster.start_head()
        yield cluster


def used_at_home(cluster):
    """CPU seconds of cockpit's finished commands and of the head, and the bytes that have gone to workers."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    head = sum(sum(process.cpu_times()[:2]) for process in cluster.head_processes())
    links = psutil.net_io_counters(pernic=True)
    return (
        ended.ru_utime + ended.ru_stime,
        head,
        sum(links[worker.link].bytes_sent for worker in cluster.workers),
    )


def cost_at_home(folder):
    with started(folder, "ray-cost") as cluster:
        cluster.add_worker("one")
        for files in (200, 20_000):
            costs = []
            for place in (None, cluster):
                project = make_project(folder / f"{files}-{bool(place)}", place, files=files)
                if place:
                    cluster.wait_for(project, "one")
                for name in ("first", "second"):  # The first task also carries the history to the worker.
                    before = used_at_home(cluster)
                    ship(cluster, project, approved(cluster, project, [name]))
                    costs.append(
                        [now - then for now, then in zip(used_at_home(cluster), before, strict=True)]
                    )
            _, local, first, remote = costs
            print(
                f"     home's CPU for a task at {files:,} files, to a local run: "
                f"{(remote[0] + remote[1]) / local[0]:.2f}x ({remote[0]:.1f} s and {remote[1]:.1f} s in the head, "
                f"against {local[0]:.1f} s); sent {remote[2] / 1e6:.2f} MB, and {first[2] / 1e6:.2f} MB for the first",
                flush=True,
            )


def tasks_an_hour(folder):
    rates = {}
    with started(folder, "ray-rate") as cluster:
        for number in (1, 2, 4):
            while len(cluster.workers) < number:
                cluster.add_worker(f"w{len(cluster.workers)}")
            project = make_project(folder / f"on-{number}", cluster, run=15, suite=1, parallel=number)
            cluster.wait_for(project, *(worker.name for worker in cluster.workers))
            ids = approved(cluster, project, [f"f{task}" for task in range(2 * number)])
            began = time.perf_counter()
            ship(cluster, project, ids)
            rates[number] = len(ids) * 3600 / (time.perf_counter() - began)
    detail = ", ".join(f"{rate:.0f} an hour with {number}" for number, rate in rates.items())
    report(
        "a task's share of the time with four workers, to one", round(1 / 3.2, 3), rates[1] / rates[4], detail
    )


if __name__ == "__main__":
    os.environ["TMPDIR"] = str(Path(os.environ["SCRATCH"]))  # The paths of Ray's sockets must be short.
    main(cost_at_home, tasks_an_hour)
