"""Work on a real Ray cluster, whose workers share no file and no network with home."""

import contextlib
import re
import shutil
from pathlib import Path

import psutil
import pytest

import cockpit
from support import cluster as clusters
from support import real_agents
from support.model_server import ModelServer, Reply, growing
from support.project import ACCEPT, wait_for
from support.real_agents import KEY

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.skipif(not clusters.is_possible(), reason="it needs Ray, bubblewrap and `tests/offline`"),
]

QUIET = {name: {"enabled": False} for name in ("analyst", "checks", "digest", "sweep", "dream")}
HANGS_ONCE = "if [ -e half-$NAME ]; then echo done >$NAME.txt; else echo half >half-$NAME; sleep 987; fi"


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with contextlib.closing(
        clusters.Cluster(tmp_path_factory.mktemp("ray"), tmp_path_factory.getbasetemp())
    ) as made:
        made.start_head()
        for name in ("one", "two"):
            made.add_worker(name, SPEED="100")
        yield made


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    running_cluster.end_commands()


@pytest.fixture
def on_workers(make_project, cluster):
    """Makes a project for the cluster, whose agent's model has it run `builds` as a builder."""
    with contextlib.ExitStack() as servers:

        def make(agent_name, builds, config=None, **options):
            agent = real_agents.find(agent_name)

            def script(request):
                if request.results:
                    return Reply("Done")
                if "REJECT" in request.text:
                    return Reply(calls=[agent.shell(ACCEPT)])
                name = re.search(r"tests/test_(\w+)\.sh", request.text)[1]
                return Reply(calls=[agent.shell(f"NAME={name}; {builds}")])

            model = servers.enter_context(ModelServer(script))
            for path, text in agent.home_files.items():
                (Path.home() / path).parent.mkdir(parents=True, exist_ok=True)
                (Path.home() / path).write_text(text)
            table = agent.config(model.url)
            table["env"]["PATH"] = f"{agent.path_entry}:/usr/bin:/bin"
            keys = {
                name: table["env"].pop(name) for name, value in list(table["env"].items()) if value == KEY
            }
            own = {"agents": {"default": {**table, "pass_env": list(keys)}}, "loops": QUIET}
            own |= {"workers": {"ray": cluster.address, "memory": "100MB"}, "box": {"write": []}}
            project = make_project({**own, **(config or {})}, **options)
            project.model, project.keys = model, keys
            return project

        yield make


def add_approved(cluster, project, *names):
    ids = [project.add_contract(name) for name in names]
    run_until_idle(cluster, project)
    project.approve("plan", "--ship")
    return ids


def run_until_idle(cluster, project):
    return cluster.run(project, "run", "--until-idle", **project.keys)


def live_workers(cluster):
    return [worker for worker in cluster.workers if worker.processes()]


def sleepers(worker):
    found = []
    for process in worker.processes():
        with contextlib.suppress(psutil.Error):
            found += [process] if process.cmdline() == ["sleep", "987"] else []
    return found


def holds(worker, text):
    """Whether the text is in a file of the worker, or in the memory of one of its processes that serve cockpit."""
    if any(path.is_file() and text in path.read_bytes() for path in worker.disk.rglob("*")):
        return True
    for process in worker.processes():
        with contextlib.suppress(psutil.Error, OSError):
            if (
                text
                in Path(f"/proc/{process.pid}/environ").read_bytes() + " ".join(process.cmdline()).encode()
            ):
                return True
            if "Attendant" in " ".join(process.cmdline()) and _in_memory(process.pid, text):
                return True
    return False


def _in_memory(pid, text):
    regions = re.findall(r"(?m)^(\w+)-(\w+) rw-p", Path(f"/proc/{pid}/maps").read_text())
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in regions:
            with contextlib.suppress(OSError, OverflowError):
                memory.seek(int(start, 16))
                if text in memory.read(min(int(end, 16) - int(start, 16), 1 << 27)):
                    return True
    return False


def test_real_claude_code_ships_a_task_on_workers_that_never_hold_the_key(cluster, on_workers):
    # The build reports its surroundings, and then waits while its worker is searched.
    builds = """{ id -u; cat .env packages/lib; git remote -v; env; } >seen.txt
    echo done >$NAME.txt; touch "$COCKPIT_NOTES.waits"; until [ -e go-on ]; do sleep 0.1; done; rm go-on"""
    config = {
        "copy": [".env"],
        "dependencies": {
            "command": "mkdir packages && echo installed >packages/lib",
            "inputs": ["README.md"],
        },
        "metrics": {"lines": {"command": "cat *.txt | wc -l", "better": "higher"}},
    }
    project = on_workers("claude", builds, config, files={".gitignore": ".env\npackages/\n"})
    (project.root / ".env").write_text("MODE=copied\n")
    project.git("remote", "add", "origin", "https://operator:a-git-password@git.example/repo")
    cluster.wait_for(project, "one", "two")
    (task,) = add_approved(cluster, project, "feature")

    running = cluster.spawn(project, "run", "--until-idle", **project.keys)
    waits = wait_for(lambda: next(cluster.folder.glob("*/account/**/notes.md.waits"), None), "the build")
    worker = next(worker for worker in cluster.workers if waits.is_relative_to(worker.disk))
    assert [fire["task"] for fire in cluster.listed(project)[worker.name]["fires"]] == [task]
    assert holds(worker, project.model.requests[0].body["model"].encode())  # The search can find something.
    assert not any(
        holds(one, secret) for one in cluster.workers for secret in (KEY.encode(), b"a-git-password")
    )
    (waits.parents[1] / waits.parents[1].name / "go-on").touch()
    running.communicate(timeout=240)

    assert project.state(task) == "shipped", project.story()
    seen = project.on_trunk("seen.txt")
    assert seen.startswith("1000\nMODE=copied\ninstalled\n") and "RAY_" not in seen and KEY not in seen
    assert {request.headers["x-api-key"] for request in project.model.requests} == {KEY}
    runs = [fire for fire in project.fires() if fire.agent]
    assert len(runs) == 2 and {fire.worker for fire in runs} <= {"one", "two"}
    assert sum(fire.spent.cost for fire in runs) == pytest.approx(project.model.cost, rel=0.02)
    assert not list(project.ws.work_dir.glob("cache/layers/*"))
    assert not [path for one in cluster.workers for path in one.disk.glob("account/**/trees/*")]
    assert not any(holds(one, KEY.encode()) for one in cluster.workers)


@pytest.mark.parametrize("name", ["codex", "gemini", "opencode"])
def test_each_other_agent_builds_on_a_worker(cluster, on_workers, name):
    project = on_workers(name, "echo done >$NAME.txt")
    cluster.wait_for(project, "one", "two")
    (task,) = add_approved(cluster, project, "feature")
    cluster.run(project, "fire", "implementer", **project.keys)
    assert project.state(task) == "review", project.story()
    assert not [line for line in project.fires("build")[0].trail if "at home" in line]


def test_a_nudge_stop_and_a_budget_reach_a_run_on_a_worker(cluster, on_workers):
    builds = 'echo kept >edit.txt; until grep "go on" $COCKPIT_NUDGES; do sleep 0.1; done; sleep 987'
    project = on_workers("command", builds, {"budget": {"turns": 3}})
    cluster.wait_for(project, "one", "two")
    (task,) = add_approved(cluster, project, "feature")
    building = cluster.spawn(project, "fire", "implementer", **project.keys)
    wait_for(lambda: project.model.requests, "the build")
    project.cli("nudge", task, "go on")
    wait_for(lambda: any(map(sleepers, cluster.workers)), "the nudge to arrive")
    project.cli("stop", task)
    building.communicate(timeout=90)
    assert not any(map(sleepers, cluster.workers))
    assert project.ws.git.text(project.task(task).work.commit, "edit.txt") == "kept\n"

    project.cli("resume", task)
    project.model.script, before = growing(real_agents.find("command")), project.model.turns
    cluster.run(project, "fire", "implementer", **project.keys)
    assert (project.fires("build")[-1].stop, project.model.turns - before) == ("budget", 3), project.story()


def test_doctor_tries_each_worker_and_unfit_ones_are_not_used(cluster, on_workers):
    project = on_workers("command", "echo done >$NAME.txt")
    older = cluster.folder / "older" / "site" / "cockpit"
    shutil.copytree(Path(cockpit.__file__).parent, older, ignore=shutil.ignore_patterns("__pycache__"))
    (older / "__init__.py").write_text("")
    boxless = cluster.folder / "boxless" / "bin" / "bwrap"
    boxless.parent.mkdir(parents=True)
    boxless.write_text("#!/bin/sh\necho 'no permission to make a namespace' >&2; exit 1\n")
    boxless.chmod(0o755)
    unfit = [
        cluster.add_worker("older", PYTHONPATH=f"{cluster.covered}/site"),
        cluster.add_worker("boxless", PATH=f"{cluster.covered}/bin:{cluster.variables()['PATH']}"),
    ]
    try:
        cluster.wait_for(project, "one", "two", "older", "boxless")
        said = " ".join(cluster.run(project, "doctor", **project.keys).out.split())
    finally:
        for worker in unfit:
            worker.kill()
    assert re.search(r"worker older\W+it has cockpit .* install the same there", said), said
    assert re.search(r"worker boxless\W+the box did not start \(no permission", said), said
    assert said.count("its box, the setup, the checks and the agents work") == 2, said
    assert not [path for worker in unfit for path in worker.disk.glob("account/**/mirrors")]


def test_a_key_in_a_copied_file_is_not_sent_and_a_wrong_token_is_refused(cluster, on_workers, tmp_path):
    project = on_workers("command", "", {"copy": [".env"]}, files={".gitignore": ".env\n"})
    (project.root / ".env").write_text(f"ANTHROPIC_API_KEY={KEY}\n")
    cluster.wait_for(project, "one", "two")
    assert "would reach a worker" in cluster.run(project, "doctor").out
    assert not any(holds(worker, KEY.encode()) for worker in cluster.workers)

    (tmp_path / "token").write_text("another-token")
    done = cluster.run(project, "workers", RAY_AUTH_TOKEN_PATH=str(tmp_path / "token"))
    assert done.status == 1 and "token" in done.err.splitlines()[-1]


def test_a_cluster_that_asks_for_no_token_is_refused(make_project, tmp_path_factory):
    folder, covered = tmp_path_factory.mktemp("open"), tmp_path_factory.getbasetemp()
    with contextlib.closing(clusters.Cluster(folder, covered, port=6380)) as unguarded:
        unguarded.start_head(RAY_AUTH_MODE="disabled")
        project = make_project({"workers": {"ray": unguarded.address}})
        wait_for(lambda: "Ray runtime started" in (folder / "head.log").read_text(), "the head")
        done = unguarded.run(project, "workers")
    assert done.status == 1 and re.fullmatch(r"cockpit: .* asks for no token.*\n", done.err), done.err


def hanging_builds(cluster, project):
    """Starts two builds, and returns their tasks once the edits of both have come home."""
    tasks = add_approved(cluster, project, "left", "right")
    supervisor = cluster.spawn(project, "run", "--until-idle", **project.keys)
    wait_for(lambda: all(sleepers(worker) for worker in live_workers(cluster)), "both builds")
    wait_for(lambda: all(project.task(id).work for id in tasks), "the edits to come home")
    return tasks, supervisor


def assert_shipped_once_with_the_first_edits(project, tasks):
    assert [project.state(id) for id in tasks] == ["shipped", "shipped"], project.story()
    assert project.on_trunk("half-left") == project.on_trunk("half-right") == "half\n"
    assert sorted(project.git("log", "--format=%(trailers:key=Cockpit-Task,valueonly)").split()) == tasks
    charged = sum(fire.spent.cost or 0 for fire in project.fires())
    assert charged == pytest.approx(project.model.cost, rel=0.02)


def test_builds_resume_elsewhere_when_one_worker_dies_and_the_other_is_cut_off(cluster, on_workers):
    # The first two workers measure the trunk, and are faster than those that measure the candidates.
    speed = {"metrics": {"speed": {"command": "echo $SPEED", "better": "higher"}}}
    project = on_workers("command", HANGS_ONCE, {**speed, "box": {"write": [], "pass_env": ["SPEED"]}})
    cluster.wait_for(project, "one", "two")
    tasks, supervisor = hanging_builds(cluster, project)
    dying, cut = live_workers(cluster)
    for name in ("three", "four"):
        cluster.add_worker(name, SPEED="10")
    cluster.wait_for(project, "one", "two", "three", "four")

    dying.kill()
    cut.cut_off()
    wait_for(lambda: not sleepers(cut), "the box to end with its lease")
    supervisor.communicate(timeout=300)
    cut.kill()

    assert_shipped_once_with_the_first_edits(project, tasks)
    lost = [fire for fire in project.fires("build") if fire.agent and fire.stop == "interrupted"]
    assert sorted(fire.worker for fire in lost) == ["one", "two"], project.story()
    receipts = [one.receipt for one in project.ws.ledger.candidates.where() if one.receipt]
    assert {(one.before, one.after) for receipt in receipts for one in receipt.metrics} == {(10, 10)}


def test_builds_survive_the_death_of_a_fire_and_then_of_the_head(cluster, on_workers):
    hangs_twice = f"if [ -e half-$NAME -a $NAME = left ]; then sleep 987; fi; {HANGS_ONCE}"
    project = on_workers("command", f"if [ -e mended ]; then {HANGS_ONCE}; else {hangs_twice}; fi")
    workers = live_workers(cluster)
    cluster.wait_for(project, *(worker.name for worker in workers))
    tasks, supervisor = hanging_builds(cluster, project)

    fire = next(fire for fire in project.ws.ledger.fires.running() if fire.task == tasks[0])
    (orphan,) = sleepers(next(worker for worker in workers if worker.name == fire.worker))
    psutil.Process(fire.pid).kill()
    wait_for(lambda: not orphan.is_running(), "the box to end with its fire")
    wait_for(lambda: all(map(sleepers, workers)), "the build to resume")

    cluster.kill_head()
    wait_for(lambda: not any(map(sleepers, workers)), "the boxes to end", timeout=180)
    wait_for(
        lambda: all("no cluster answers" in project.task(id).delay for id in tasks),
        "the tasks to say why",
        timeout=180,
    )
    assert [fire.stop for fire in project.fires("build") if fire.agent].count("interrupted") == 2, (
        project.story()
    )
    project.commit({"mended": ""})
    for worker in workers:
        worker.kill()
    cluster.start_head()
    cluster.add_worker("five")
    supervisor.communicate(timeout=400)

    assert_shipped_once_with_the_first_edits(project, tasks)
