"""The one table of actions. Keys, footer, help, palette and the manual all come from it.

An action is available if the focused pane, the page or `GlobalActions` lists the action's scope in `scopes`. That
object performs it in `action_NAME`, may say in `cannot_NAME` why it cannot, and may reword its hint in `hint_NAME`.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Protocol

TABS = ["overview", "inbox", "fires", "tasks", "matrix", "projects"]  # the pages in the header, in order


class Action(NamedTuple):
    scope: str
    name: str
    keys: str
    help: str
    hint: str = ""  # its label in the footer; empty if the footer does not show it


ACTIONS = [
    Action("selection", "copy", "y ctrl+c", "Copy the text that is selected with the mouse", "copy"),
    Action("comments", "comment", "c", "Comment on the line, or change the comment", "comment"),
    Action("file", "edit_file", "e", "Edit the file in $EDITOR; the change is checked again", "edit"),
    Action("diff", "viewed", "v space", "Mark the file as viewed and fold it, or take that back", "viewed"),
    Action("review", "find", "/", "Search the files' names and lines", "search"),
    Action("found", "find_next", "n", "Go to the next match", "next"),
    Action("found", "find_previous", "N", "Go to the previous match"),
    Action("diff", "more_context", "+", "Show more of the unchanged lines", "context"),
    Action("diff", "side_by_side", "|", "Show old and new side by side, or one above the other"),
    Action("inbox", "whole", "w", "Show the whole change, or only what is new since your review", "whole"),
    Action("inbox", "approve", "a", "Approve the decision, or all that are marked", "approve"),
    Action(
        "inbox", "approve_and_ship", "A", "Approve a plan, and ship it if all checks pass", "approve and ship"
    ),
    Action("inbox", "reject", "r", "Reject, with a reason or your comments", "reject"),
    Action("inbox", "answer", "o", "Give another answer than the proposed one", "other answer"),
    Action("inbox", "mark", "space", "Mark for a batch; in a table, take a row in or out", "mark"),
    Action("inbox", "mark_all", "*", "Mark every decision of this kind"),
    Action("task", "edit", "e", "Edit the task or its plan in $EDITOR", "edit"),
    Action("task", "shell", "!", "Open a shell in the task's work, inside the box", "shell"),
    Action("task", "take_over", "O", "Take the task over, in the agent's own program"),
    Action("task", "bypass", "b", "Bypass a failing check, with a reason", "bypass"),
    Action("task", "task_fires", "l", "Show the task's fires and their logs", "fires"),
    Action("tasks", "decide", "i", "Go to the decision that the task waits for", "decide"),
    Action("tasks", "add_after", "n", "Add a task that depends on this one", "task after"),
    Action("tasks", "earlier", "K shift+up", "Move the task up the backlog", "up"),
    Action("tasks", "later", "J shift+down", "Move the task down the backlog", "down"),
    Action("tasks", "stop_task", "x", "Stop the task with its work saved, or resume it", "stop"),
    Action("tasks", "choose", "A", "Choose the task's agent, model or cost"),
    Action("tasks", "drop", "d", "Drop the task", "drop"),
    Action("tasks", "revert", "u", "Revert the shipped task", "revert"),
    Action("tasks", "retry", "r", "Reopen the dropped or reverted task", "retry"),
    Action("log", "follow", "f", "Follow the end of the log, or stop following", "follow"),
    Action("log", "search", "/", "Search the log", "search"),
    Action("log", "next_match", "n", "Go to the next match", "next"),
    Action("log", "previous_match", "N", "Go to the previous match", "previous"),
    Action("log", "fold", "space enter", "Fold or unfold the line", "fold"),
    Action("log", "fold_all", "u", "Unfold or fold every line", "unfold all"),
    Action("log", "raw", "v", "Show the events as they are stored", "raw"),
    Action("log", "wrap", "w", "Wrap long lines, or cut them"),
    Action("fires", "filter", "/", "Filter by loop, task, outcome or words; !word leaves out", "filter"),
    Action("fires", "idle_fires", ".", "Show or hide fires that had nothing to do", "idle fires"),
    Action("loop", "log", "l", "Open the log at full size", "log"),
    Action("loop", "nudge", "m", "Nudge the running agent, or leave a note for the next", "nudge"),
    Action("loop", "halt", "x", "Stop the running fire, with its work saved", "stop"),
    Action("loop", "pause", "p", "Pause or resume the loop", "pause"),
    Action("loop", "fire", "F", "Fire the loop now", "fire now"),
    Action("projects", "all_decisions", "i", "Go to the inbox over all projects", "inbox"),
    Action("setup", "commit", "enter", "Commit cockpit.toml, then try it", "commit and try it"),
    Action("setup", "offer", "space", "Take or leave the offered metric or check", "take or leave"),
    Action("setup", "choose_agent", "a", "Choose another agent", "agent"),
    Action("setup", "edit_checks", "c", "Change the checks", "checks"),
    Action("login", "login", "l", "Run the agent's own sign-in, for cockpit's runs alone", "sign in"),
    Action("evidence", "next_part", "}", "Go to the next section or file", "next part"),
    Action("evidence", "previous_part", "{", "Go to the previous section or file"),
    Action("moving", "down", "j down", "Down"),
    Action("moving", "up", "k up", "Up"),
    Action("moving", "page_down", "pagedown ctrl+d", "A page down"),
    Action("moving", "page_up", "pageup ctrl+u", "A page up"),
    Action("moving", "top", "g home", "To the top"),
    Action("moving", "bottom", "G end", "To the bottom"),
    Action("panes", "open", "enter", "Open what is under the cursor", "open"),
    Action("panes", "back", "escape", "Back out one level"),
    Action("panes", "next_pane", "tab right", "Next pane", "pane"),
    Action("panes", "previous_pane", "shift+tab left", "Previous pane"),
    Action("panes", "zoom", "z", "Show the pane at full size, or all panes again", "zoom"),
    Action("anywhere", "start", "s", "Start the loops, or lift a pause on all of them", "start the loops"),
    Action("anywhere", "add_task", "t", "Add a task", "new task"),
    Action("anywhere", "add_quick", "Q", "Add a quick task, which needs no plan"),
    Action(
        "anywhere", "import_checklist", "I", "Import the open items of a checklist or a backlog", "import"
    ),
    Action("anywhere", "add_contract", "C", "Add a task from a ready contract file"),
    Action("anywhere", "add_milestone", "M", "Add a milestone, to be split into tasks"),
    Action("anywhere", "submit", "B", "Submit a branch of your own, to be checked and landed"),
    Action("anywhere", "pause_all", "P", "Pause all loops"),
    Action("anywhere", "dismiss", "S", "End the loops, with their work saved"),
    Action("anywhere", "spend", "$", "Show what was spent, by loop, model and day", "spend"),
    Action("anywhere", "autonomy", "L", "Show the autonomy level, and what the next one needs", "level"),
    Action("anywhere", "digest", "R", "Read the digest", "digest"),
    Action("anywhere", "doctor", "D", "Try the config, box, agent and checks"),
    *(Action("anywhere", f"show_{tab}", str(n), f"Go to {tab.title()}") for n, tab in enumerate(TABS, 1)),
    Action("anywhere", "next_screen", "]", "Next screen"),
    Action("anywhere", "previous_screen", "[", "Previous screen"),
    Action("anywhere", "theme", "T", "Choose a theme"),
    Action("anywhere", "palette", ": ctrl+p", "Find an action by name"),
    Action("anywhere", "help", "? f1", "Show the keys, and explain the words under the cursor", "help"),
    Action("anywhere", "quit", "q ctrl+c ctrl+q", "Quit", "quit"),
]

SCOPES = {
    "selection": "Selected text",
    **dict.fromkeys(("comments", "file", "diff", "review", "found"), "A diff"),
    "inbox": "Inbox",
    "task": "Inbox, Tasks",
    "tasks": "Tasks",
    "log": "A log",
    "fires": "Fires",
    "loop": "Overview, Fires",
    "projects": "Projects",
    "setup": "Set-up",
    "login": "Set-up, Doctor",
    "evidence": "Evidence",
    "moving": "Moving",
    "panes": "Panes",
    "anywhere": "Anywhere",
}


class Actor(Protocol):
    @property
    def scopes(self) -> tuple[str, ...]: ...


class BoundAction(NamedTuple):
    action: Action
    actor: Actor

    def _method(self, prefix: str) -> Callable[[], object] | None:
        name = self.action.name
        if name.startswith("show_"):  # All `show_PAGE` actions share `action_show(PAGE)` and `cannot_show`.
            method = getattr(self.actor, f"{prefix}_show", None)
            return partial(method, name.removeprefix("show_")) if method and prefix == "action" else method
        return getattr(self.actor, f"{prefix}_{name}", None)

    def why_not(self) -> str:
        check = self._method("cannot")
        return str(check() or "") if check else ""

    @property
    def hint(self) -> str:
        own = self._method("hint")
        return str(own()) if own else self.action.hint

    def do(self) -> object:
        method = self._method("action")
        assert method, f"{type(self.actor).__name__} has the scope of {self.action.name} but cannot do it"
        return method()


def bind(actors: Iterable[Actor]) -> list[BoundAction]:
    """Returns the actors' actions in the order of `ACTIONS`. If two actions share a key, the earlier one gets it."""
    owners = {scope: actor for actor in reversed(list(actors)) for scope in actor.scopes}
    return [BoundAction(action, owners[action.scope]) for action in ACTIONS if action.scope in owners]
