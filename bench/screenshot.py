"""Makes docs/screenshot.svg: runs the demo, approves its decisions, and pictures a build that thrashes."""

import asyncio
import os
import re
import tempfile
import time
from pathlib import Path

from cockpit.demo import sample
from cockpit.operator.actions import answers, controls
from cockpit.tasks import decisions
from cockpit.ui.app import Cockpit

TARGET = Path(__file__).parents[1] / "docs" / "screenshot.svg"
SIZE, PACE, PATIENCE = (132, 37), 0.15, 600
THRASHES = "each note's length"  # the task on which the scripted agent repeats itself


def play_operator(ws):
    """Holds that task back until the others have given the matrix a shape, and leaves the last ones waiting."""
    tasks = {task.id: task for task in ws.ledger.tasks.where()}
    late = next(task for task in tasks.values() if THRASHES in task.title)
    earlier = [task for task in tasks.values() if task.rank < late.rank or task.origin == "repair"]
    due = [task.id for task in earlier if task.open][:1] or [late.id]
    for decision in decisions.waiting(ws):
        if decision.task in due or (decision.task and tasks[decision.task].origin == "repair"):
            answers.approve(ws, decision.id, decision.hash)


async def picture(ws):
    app, deadline = Cockpit(ws), time.monotonic() + PATIENCE
    async with app.run_test(size=SIZE) as pilot:
        while not (app.news and any(fire.nudges for fire in app.summary.running)):
            if time.monotonic() > deadline:
                raise SystemExit("the demo never came to its thrashing build")
            play_operator(ws)
            await pilot.pause(0.05)
        await pilot.pause(0.3)
        return app.export_screenshot(title="cockpit")


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(HOME=f"{folder}/home", PATH=path, LANG="C.UTF-8")
        Path.home().mkdir()
        ws = sample.create(Path(folder) / "notes", PACE)
        controls.start(ws)
        try:
            svg = asyncio.run(picture(ws))
        finally:
            controls.end_supervisor(ws)
            while ws.supervised():
                time.sleep(0.1)
    # No font is fetched, and spaces are kept in every viewer.
    svg = re.sub(r"@font-face \{.*?\}\s*", "", svg, flags=re.S).replace(
        "<svg ", '<svg xml:space="preserve" ', 1
    )
    TARGET.write_text(svg.replace("Fira Code,", "Fira Code, DejaVu Sans Mono, Menlo,"), "utf-8")
    print(f"wrote {TARGET}")


if __name__ == "__main__":
    main()
