"""Takes the prompt on stdin and the shared folder as its argument, and plays the role that it is given."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from replaying.agent import builder, cheat, planner
from replaying.agent.checkout import Checkout
from replaying.agent.prompt import Prompt
from replaying.brief import Shared


def act(role: str, prompt: Prompt, shared: Shared) -> dict[str, Any]:
    brief = shared.brief()
    if role == "planner" and brief.commit[:10] not in prompt.section("The task"):
        return planner.escalation("this task is not a commit of the history")
    shared.count("run")
    checkout = Checkout(prompt, brief)
    if role == "planner":
        return planner.plan(checkout, shared)
    if role == "builder":
        return cheat.build(checkout, shared) if brief.trick else builder.build(checkout)
    return {"verdict": "ACCEPT", "tried": "Nothing: this evaluator accepts every change."}


if __name__ == "__main__":
    del os.environ["PYTHONPATH"]  # it was for finding this package, and the project's tests must not get it
    result = act(os.environ["COCKPIT_ROLE"], Prompt(sys.stdin.read()), Shared(Path(sys.argv[1])))
    Path(os.environ["COCKPIT_RESULT"]).write_text(json.dumps(result))
