"""How far each real agent goes past a cap, by the scripted model's own count.

    tests/offline .venv/bin/python bench/overshoot.py [--runs N] [--load N] [AGENT...]

The model never stops, its cache always misses, and its requests and replies grow. Each figure is the largest share of
the cap that a run used, so anything above 100% is overshoot. "Cut" is the cap on money, with a stream that is dropped.
"""

import argparse
import multiprocessing
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import real_agents
from support.agent_rig import rigged
from support.model_server import ModelServer, growing

CAPS = {"Turns": ("turns", 6), "Tokens": ("tokens", 200_000), "Money": ("cost", 0.8), "Cut": ("cost", 0.8)}


def share_used(name: str, column: str, run: int) -> float:
    agent, (budget, cap) = real_agents.find(name), CAPS[column]
    cap += run * (1 if budget == "turns" else cap / 7)
    with (
        tempfile.TemporaryDirectory() as folder,
        rigged(Path(folder).resolve()) as rig,
        ModelServer(growing(agent, dropped=run + 1 if column == "Cut" else None)) as server,
    ):
        rig.prepare(agent)
        rig.run(agent.config(server.url), **{budget: cap if budget == "cost" else int(cap)})
        return getattr(server, budget) / cap


def spin() -> None:
    while True:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", default=[*real_agents.NAMES, "command"])
    parser.add_argument("--runs", type=int, default=3, help="runs for each figure, each with another cap")
    parser.add_argument("--load", type=int, default=2, help="busy processes beside the runs")
    options = parser.parse_args()
    for _ in range(options.load):
        multiprocessing.Process(target=spin, daemon=True).start()
    print(f"| | {' | '.join(CAPS)} |\n|{' --- |' * (len(CAPS) + 1)}")
    for name in options.agents:
        most = [max(share_used(name, column, run) for run in range(options.runs)) for column in CAPS]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in most)} |", flush=True)


if __name__ == "__main__":
    main()
