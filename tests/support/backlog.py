"""Many tasks at once, for an agent that learns from its prompt which of them it has."""

import subprocess

from support.project import ACCEPT, COCKPIT

# Sets $name to the name that the task was given in `Project.add_contract`.
WHICH = """name=$(sed -n 's/^objective = "Add \\(.*\\)"$/\\1/p' "$prompt" | head -1)\n"""
BUILD = WHICH + "echo done >$name.txt\n"
CHANGELOG = "# Changelog\n\n## Unreleased\n\n## 1.0\n\n- The first release.\n"
ADD_A_CHANGELOG_LINE = BUILD + 'sed -i "/^## Unreleased/a - Added $name." CHANGELOG.md\n'
# Appends its name to the one line of list.sh. After a conflict, it starts again from the trunk's line.
EDIT_THE_ONE_LINE = (
    BUILD + """sed -i '/^<<<<<<</d; /^=======/,/^>>>>>>>/d' list.sh; sed -i "s/\\$/ $name/" list.sh\n"""
)


def parallel(number):
    loops = f"[loops.implementer]\nparallel = {number}\n[loops.reviewer]\nparallel = {number}\n"
    return f"ahead = 100\n{loops}[budget]\ndaily_cost = 1000\ndaily_tokens = 1_000_000_000\n"


def add_approved(project, names, *options, **keys):
    """Adds a ready contract for each name, and approves its plan. Returns the tasks' ids."""
    ids = [project.add_contract(name, **keys) for name in names]
    project.settle()
    project.approve("plan", *options)
    return ids


def slow(project, builder, evaluator):
    project.script(builder=f"sleep {builder}\n{BUILD}", evaluator=f"sleep {evaluator}\n{ACCEPT}")


def run_until_idle(project):
    done = subprocess.run(
        [*COCKPIT, "-C", project.root, "run", "--until-idle"], capture_output=True, text=True
    )
    assert done.returncode in (0, 3) and "cockpit failed" not in done.stdout, done


def ship_all(project):
    """Runs the loops and approves each ship decision, until none comes. Returns how many there were."""
    asked = 0
    while run_until_idle(project) or (waiting := len(project.inbox())):
        asked += waiting
        project.approve("ship")
    return asked
