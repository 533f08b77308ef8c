"""How far each real agent goes past a cap, by the scripted model's own count.

    unshare -n sh -c 'ip link set lo up; .venv/bin/python bench/overshoot.py [--runs N] [AGENT...]'

The model never stops, and every request is the same size. Each cap has room for ten.
"Unknown tool" is the cap on turns, with a model that calls only a tool that does not exist.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import real_agents
from support.agent_rig import rigged
from support.model_server import Call, ModelServer, Reply

ROOM = 10
COLUMNS = {
    "Turns": "turns",
    "Tokens": "tokens",
    "Money": "cost",
    "Side effects": "side_effects",
    "Unknown tool": "turns",
}


def overshoot(name: str, column: str, latency: float) -> int:
    """In requests, or for side effects in calls that ran."""
    agent, size, budget = real_agents.find(name), Reply(), COLUMNS[column]

    def script(request):
        time.sleep(latency)
        if column == "Unknown tool":
            return Reply(calls=[Call(f"absent{request.number}", {"command": f"echo {request.number}"})])
        return Reply(calls=[agent.shell(f"touch made-{request.number}")])

    with (
        tempfile.TemporaryDirectory() as folder,
        rigged(Path(folder).resolve()) as rig,
        ModelServer(script) as server,
    ):
        rig.prepare(agent)
        config = agent.config(server.url)
        each = {
            "tokens": size.input_tokens + size.output_tokens,
            "cost": size.cost(config["small"].rpartition("/")[2]),
        }
        ending = rig.run(config, **{budget: ROOM * each.get(budget, 1)})
        assert ending.stop and ending.stop.budget == budget, ending
        made = len(list(rig.tree.path.glob("made-*")))
        return (made if budget == "side_effects" else len(server.requests)) - ROOM


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=[*real_agents.NAMES, "command"])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--latency", type=float, default=0, help="seconds that the model takes to answer")
    parser.add_argument("--only", choices=COLUMNS, help="measure one column")
    options = parser.parse_args()
    columns = [options.only] if options.only else list(COLUMNS)
    print(f"| | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}")
    for name in options.agents:
        cells = []
        for column in columns:
            found = [overshoot(name, column, options.latency) for _ in range(options.runs)]
            cells.append(" to ".join(map(str, sorted({min(found), max(found)}))))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
