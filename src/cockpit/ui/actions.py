"""The one table of actions. Keys, footer, help, palette and the manual all come from it.

An action applies where a pane, a page or the app has its scope. That object does it in `do_NAME`, and
may say in `cannot_NAME` why it is unavailable.
"""

from typing import NamedTuple

from cockpit.ui.pages import TABS


class Action(NamedTuple):
    scope: str
    name: str
    keys: str
    help: str
    hint: str = ""  # its word in the footer, if it has a place there


def _in(scope: str, *rows: tuple[str, ...]) -> list[Action]:
    return [Action(scope, *row) for row in rows]


ACTIONS = [
    *_in(
        "inbox",
        ("approve", "a", "Approve the decision, or all that are marked", "approve"),
        ("approve_and_ship", "A", "Approve a plan, and ship it if the gate opens", "and ship"),
        ("reject", "r", "Reject, with a reason", "reject"),
        ("answer", "o", "Give another answer than the proposed one", "other answer"),
        ("mark", "space", "Mark for a batch; in a table, take a row in or out", "mark"),
        ("mark_all", "*", "Mark every decision of this kind"),
    ),
    *_in(
        "task",
        ("edit", "e", "Edit the task or its contract in $EDITOR", "edit"),
        ("bypass", "b", "Bypass a failing check, with a reason", "bypass"),
        ("task_fires", "l", "Show the task's fires and their logs", "fires"),
    ),
    *_in(
        "tasks",
        ("decide", "i", "Go to the decision that the task waits for", "decide"),
        ("add_after", "n", "Add a task that depends on this one", "task after"),
        ("earlier", "K shift+up", "Move the task up the backlog", "up"),
        ("later", "J shift+down", "Move the task down the backlog", "down"),
        ("drop", "d", "Drop the task", "drop"),
    ),
    *_in(
        "log",
        ("follow", "f", "Follow the end of the log, or stop following", "follow"),
        ("search", "/", "Search the log", "search"),
        ("next_match", "n", "Go to the next match", "next"),
        ("previous_match", "N", "Go to the previous match", "previous"),
        ("fold", "space enter", "Fold or unfold the line", "fold"),
        ("fold_all", "u", "Unfold or fold every line", "unfold all"),
        ("raw", "v", "Show the events as they are stored", "raw"),
        ("wrap", "w", "Wrap long lines, or cut them"),
    ),
    *_in(
        "fires",
        ("filter", "/", "Filter by loop, task, verdict or words; !word leaves out", "filter"),
        ("idle_fires", ".", "Show or hide fires that had nothing to do", "idle fires"),
    ),
    *_in(
        "loop",
        ("log", "l", "Open the log at full size", "log"),
        ("nudge", "m", "Nudge the running agent, or leave a note for the next", "nudge"),
        ("halt", "x", "Stop the running fire, with its work saved", "stop"),
        ("pause", "p", "Pause or resume the loop", "pause"),
        ("fire", "F", "Fire the loop now", "fire now"),
    ),
    *_in("projects", ("all_decisions", "i", "Go to the inbox over all projects", "inbox")),
    *_in(
        "setup",
        ("commit", "enter", "Commit cockpit.toml, then try it", "commit and try it"),
        ("offer", "space", "Take or leave the offered metric or check", "take or leave"),
    ),
    *_in(
        "evidence",
        ("next_part", "}", "Go to the next section or file", "next part"),
        ("previous_part", "{", "Go to the previous section or file"),
    ),
    *_in(
        "moving",
        ("down", "j down", "Down"),
        ("up", "k up", "Up"),
        ("page_down", "pagedown ctrl+d", "A page down"),
        ("page_up", "pageup ctrl+u", "A page up"),
        ("top", "g home", "To the top"),
        ("bottom", "G end", "To the bottom"),
    ),
    *_in(
        "panes",
        ("open", "enter", "Open what is under the cursor", "open"),
        ("back", "escape", "Back out one level"),
        ("next_pane", "tab right", "Next pane", "pane"),
        ("previous_pane", "shift+tab left", "Previous pane"),
        ("zoom", "z", "Show the pane at full size, or all panes again", "zoom"),
    ),
    *_in(
        "anywhere",
        ("start", "s", "Start the loops, or lift a pause on all of them", "start the loops"),
        ("add_task", "t", "Add a task", "new task"),
        ("import_checklist", "I", "Import the open items of a Markdown checklist", "import"),
        ("add_contract", "C", "Add a task from a ready contract file"),
        ("add_milestone", "M", "Add a milestone, to be split into tasks"),
        ("submit", "B", "Submit a branch of your own to the gate"),
        ("pause_all", "P", "Pause all loops"),
        ("dismiss", "S", "End the loops, with their work saved"),
        ("autonomy", "L", "Show the autonomy level, and what the next one needs", "level"),
        ("digest", "R", "Read the digest", "digest"),
        ("doctor", "D", "Try the config, box, agent and checks"),
        *((f"show_{name}", str(number), f"Go to {name.title()}") for number, name in enumerate(TABS, 1)),
        ("next_screen", "]", "Next screen"),
        ("previous_screen", "[", "Previous screen"),
        ("theme", "T", "Choose a theme"),
        ("palette", ": ctrl+p", "Find an action by name"),
        ("help", "? f1", "Show the keys", "help"),
        ("quit", "q ctrl+c ctrl+q", "Quit", "quit"),
    ),
]

SCOPES = {
    "inbox": "Inbox",
    "task": "Inbox, Tasks",
    "tasks": "Tasks",
    "log": "A log",
    "fires": "Fires",
    "loop": "Overview, Fires",
    "projects": "Projects",
    "setup": "Set-up",
    "evidence": "Evidence",
    "moving": "Moving",
    "panes": "Panes",
    "anywhere": "Anywhere",
}


def manual() -> str:
    """The table in docs/screen.md."""
    rows = ["| Where | Keys | Does | Name |", "| --- | --- | --- | --- |"]
    for action in ACTIONS:
        keys = " ".join(f"`{key}`" for key in action.keys.split())
        rows.append(f"| {SCOPES[action.scope]} | {keys} | {action.help} | `{action.name}` |")
    return "\n".join(rows)


if __name__ == "__main__":
    print(manual())
