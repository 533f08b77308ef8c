"""What cockpit's own words mean, for the help on the screen."""

import re

MEANINGS = {
    "queued": "The task is in the backlog, and has no approved plan yet.",
    "planning": "An agent is writing the task's plan and its tests.",
    "planned": "The task has a plan. Once that is approved, it is built when a builder is free.",
    "building": "An agent is writing the change, or cockpit is running the checks on it.",
    "in review": "A second agent, the evaluator, is trying to break the change.",
    "waiting for you": "A decision about the task is in the inbox.",
    "landing": "The change is approved. It is checked once more on the trunk's tip, and then committed.",
    "shipped": "The change is on the trunk.",
    "reverted": "The change had shipped, and was taken off the trunk again.",
    "stopped": "You stopped it. Its work is saved, and it goes on when you resume it.",
    "set aside": "The task cannot go on until you edit it or drop it.",
    "accepted": "The evaluator could not break the change.",
    "rejected": "The evaluator found a fault, and the change went back to its builder.",
    "convergent": "The build turned a failing test green or improved a metric, and broke nothing.",
    "neutral": "The build broke nothing, and was not meant to turn a test green.",
    "drifting": "The build broke nothing, but did not do what its plan asks either.",
    "regressive": "The build broke a check or worsened a metric, so it cannot land.",
    "unknown": "It could not be measured. That never counts as a pass.",
    "trunk": "The branch on which finished work lands.",
    "loop": "A standing role, such as the implementer, that works whenever there is something for it.",
    "fire": "One turn of a loop: a plan, a build, a review or a landing.",
    "implementer": "The loop that plans and builds tasks.",
    "reviewer": "The loop that has changes evaluated, and lands them.",
    "analyst": "The loop that reads the measurements and proposes tasks.",
    "tester": "The loop that uses the product as a user would, and reports what it finds.",
    "evaluator": "The agent that tries to break a change. It never hears from the builder.",
    "plan": "What counts as done for a task, with the tests that show it. It is also called the contract.",
    "ship": "The decision whether a finished, checked change lands on the trunk.",
    "bypass": "Leaving one failing check out of the verdict, for one change.",
    "blocker": "Something that agents cannot get past without you.",
    "stall": "Many runs in a row got nowhere, so cockpit has paused and asks you.",
    "table": "A list of proposals from a loop, which you take or leave row by row.",
    "step": "A command or a test from the plan, which cockpit runs to see whether the task is done.",
    "check": "One of the project's own commands, such as its tests, which every change must pass.",
    "probe": "A quick look at the project's health, such as whether CI is green.",
    "metric": "A number about the product, which cockpit measures at each landing.",
    "matrix": "Every metric at every measured commit of the trunk.",
    "behaviours": "How many shipped tasks turned a failing test green.",
    "turns": "The requests that the agent has sent to its model.",
    "writes": "The agent's tool calls that changed files.",
    "thrash": "An agent going round in circles. cockpit nudges it twice, and then stops it.",
    "receipt": "All that cockpit measured about a change. It is kept as a git note.",
    "box": "The sandbox in which agents and their code run.",
    "level": "How much cockpit may do without asking you, from L0 to L4.",
}


def explained(text: str) -> dict[str, str]:
    """Returns the meaning of each of cockpit's words in `text`, in the order in which they appear."""
    found = re.findall(rf"\b({'|'.join(MEANINGS)})s?\b", text.lower())
    return {word: MEANINGS[word] for word in found}
