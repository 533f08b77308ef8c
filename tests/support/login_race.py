"""Three runs start together on an expired login, each in a process of its own.

cd tests && ./offline ../.venv/bin/python -m support.login_race TRIALS [AGENT]
"""

import multiprocessing
import sys
import tempfile
from pathlib import Path

import msgspec

from cockpit.agents import registry
from cockpit.config.schema import Agent
from cockpit.workspace.workspace import Workspace
from cockpit.workspace.worktrees import worktree
from support import real_agents, vendor
from support.agent_rig import Rig, put, rigged
from support.model_server import Failure, ModelServer, Reply


def on_a_login(agent: real_agents.RealAgent, url: str) -> dict:
    config = agent.config(url)
    config["env"] = {name: value for name, value in config["env"].items() if value != real_agents.KEY}
    if agent.name == "codex":  # Its built-in provider would first ask the vendor about the account.
        provider = f'model_providers.own={{name="own",base_url="{url}/v1",requires_openai_auth=true}}'
        config["command"] += ["-c", 'model_provider="own"', "-c", provider]
    return config


def _one_run(root, config, together, stops):
    ws = Workspace(root)
    with worktree.checkout(ws, ws.tip(), "agents") as tree:
        together.wait()
        stops.put(Rig(Path.home(), ws, tree).run(config).stop)


def race(rig: Rig, name: str, trials: int) -> tuple[list, vendor.Vendor]:
    """Returns the stops of the runs that failed, and the vendor. The operator's own login must stay untouched."""
    agent, processes, failed = real_agents.find(name), multiprocessing.get_context("spawn"), []
    rig.prepare(agent)

    def script(request):
        is_valid = request.headers.get("authorization") == f"Bearer {mock.access_token}"
        return Reply("Done.") if is_valid else Failure(401, kind="authentication_error")

    with vendor.running(rig.home.parent) as mock, ModelServer(script) as server:
        config = on_a_login(agent, server.url)
        put(rig.home / f".{name}", mock.expired_login(name))
        own = {
            path: (path.read_bytes(), path.stat().st_ctime_ns) for path in (rig.home / f".{name}").iterdir()
        }
        parsed = msgspec.convert(config, Agent)
        for _ in range(trials):
            put(registry.adapter(parsed).login_folder(parsed), mock.expired_login(name))
            together, stops = processes.Barrier(3), processes.Queue()
            runs = [
                processes.Process(target=_one_run, args=(rig.ws.root, config, together, stops)) for _ in "123"
            ]
            for run in runs:
                run.start()
            failed += filter(None, [stops.get(timeout=120) for _ in runs])
            for run in runs:
                run.join()
    assert own == {
        path: (path.read_bytes(), path.stat().st_ctime_ns) for path in (rig.home / f".{name}").iterdir()
    }
    return failed, mock


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, rigged(Path(folder).resolve()) as made:
        stops, seen = race(made, (sys.argv[2:] or ["claude"])[0], int(sys.argv[1]))
    print(
        f"{len(stops)} runs failed; {seen.refreshes} refreshes; {seen.reuses} used a token twice",
        *stops,
        sep="\n",
    )
    sys.exit(bool(stops))
